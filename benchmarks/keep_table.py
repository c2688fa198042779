"""Runs a benchmark, and records the Markdown table that it prints for the manual to show.

python benchmarks/keep_table.py connections benchmarks/connections.py
"""

import argparse
import shlex
import subprocess
import sys

from record import RESULTS, stamp, write_fields


def first_table(text: str) -> list[list[str]]:
    """The header and the rows."""
    block = "|" + f"\n{text}".partition("\n|")[2]
    header, _, *rows = block.partition("\n\n")[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in (header, *rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the record, under benchmarks/results/tables")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="with its arguments")
    options = parser.parse_args()
    printed = subprocess.check_output([sys.executable, *options.script], text=True)
    print(printed, end="")
    header, *rows = first_table(printed)
    fields = {"command": shlex.join(["python", *options.script]), **stamp()}
    write_fields(fields | {"header": header, "rows": rows}, RESULTS / f"tables/{options.name}.json")


if __name__ == "__main__":
    main()
