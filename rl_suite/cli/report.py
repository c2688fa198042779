"""`python -m rl_suite report DIR... --out FILE.html`: compares the runs under some folders."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

from rl_suite.errors import Refusal
from rl_suite.report.layout import Layout
from rl_suite.report.page import build_report
from rl_suite.report.populations import families_of
from rl_suite.report.records import SCORE_METRICS, read_record
from rl_suite.report.rules import rule_groups
from rl_suite.runs.files import replacing
from rl_suite.runs.finding import find_runs
from rl_suite.tracking.phrases import counted


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m rl_suite report",
        description="Writes one self-contained page, with CSV, LaTeX, PNG and PDF files beside it.",
    )
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR", help="searched with all their subfolders")
    add("--out", default="report.html", metavar="FILE.html")
    add("--metric", default=SCORE_METRICS[0], metavar="KEY", help="a key of metrics.jsonl")
    add("--group-by", action="append", metavar="KEY,...", help="config keys; by default algo")
    add("--baselines", action="store_true", help="add our published runs of the same tasks")
    add("--rule", metavar="MODULE:NAME", help="add a function, scored on each run's episodes")
    add("--trust", action="store_true", help="let --rule import the environment of another's run")
    add = parser.add_argument_group(
        "figures", "A METHOD is its name, or a part of just one."
    ).add_argument
    add("--method", action="append", default=[], help="show only these, in this order")
    add("--rename", action="append", default=[], nargs=2, metavar=("METHOD", "LABEL"))
    add("--against", metavar="METHOD", help="the one that the others are compared with")
    for axis in ("steps", "seconds", "values"):
        add(f"--{axis}", type=float, nargs=2, metavar=("FROM", "TO"), help="the range of that axis")
    add("--smoothing", type=float, default=0, metavar="SHARE", help="of a curve, to average over")
    add("--width", type=float, metavar="INCHES")
    options = parser.parse_intermixed_args(arguments)
    out = Path(os.path.expanduser(options.out))
    if out.suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"--out should end in .html, and {options.out} does not.")
    keys = [key for text in options.group_by or () for key in text.replace(",", " ").split()]

    layout = Layout(*(getattr(options, name) for name in Layout._fields)).checked()
    add_rule = options.rule and partial(rule_groups, options.rule, options.trust)
    runs = find_runs(options.folders)
    records = [read_record(run, options.metric) for run in runs]
    page, others = build_report(
        records,
        options.metric,
        keys or ["algo"],
        [*families_of(runs)],
        options.baselines,
        layout,
        add_rule,
    )
    files = {out.with_name(f"{out.stem}-{end}"): data for end, data in others.items()}
    optional = r"-(comparison-\d+|population-\d+|atari-5)\.(csv|tex|png|pdf)"
    outdated = re.compile(re.escape(out.stem) + optional)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        for path, data in ({out: page} | files).items():
            with replacing(path, durable=False) as file:
                file.write(data)
        for path in out.parent.iterdir():
            if outdated.fullmatch(path.name) and path not in files:
                path.unlink()
    except OSError as error:
        raise Refusal(f"Cannot write {options.out}: {error.strerror}.") from None
    left_out = sum(record.final is None for record in records)
    covered = counted(len(records), "run")
    print(f"Wrote {out}, which covers {covered}, and {len(files)} files named {out.stem}-*.")
    if left_out:
        print(f"{left_out} of the runs count in no score. The page lists them.")
    return 0
