"""Brings the generated parts of the manual up to date with the code and the records.

python docs/tools/generate.py [--check]

In a page, such a part stands between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`.
"""

import argparse
import hashlib
import io
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks"))

import baselines  # noqa: E402
import experiments  # noqa: E402
import references  # noqa: E402
import single_runs  # noqa: E402
import speeds  # noqa: E402

PART = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.S)
TEXTS: dict[str, Callable[..., str]] = {
    "scores": baselines.scores,
    "sources": baselines.sources,
    "runs": single_runs.scores,
    "headlines": single_runs.headlines,
    "races": speeds.races,
    "time-split": speeds.splits,
    "time-to-score": speeds.times,
    "defaults": experiments.with_defaults,
    "rules": experiments.against_rules,
    "mujoco": experiments.on_mujoco,
    "rare-rewards": experiments.with_rare_rewards,
    "scaling": experiments.on_clusters,
    "cores": experiments.on_cores,
    "agents": experiments.of_several_agents,
    "populations": experiments.of_populations,
    "teaching": experiments.when_taught,
    "table": experiments.kept,
    "config": references.config_keys,
    "all-metrics": references.all_metrics,
}
FIGURES = {"curves": baselines.curves, "run-curves": single_runs.curves}


class Manual:
    """With `check`, it only lists what is out of date."""

    def __init__(self, root: Path, check: bool) -> None:
        self._root, self._check = root, check
        self.outdated: list[Path] = []

    def update(self) -> None:
        for page in (self._root / "README.md", *sorted((self._root / "docs").rglob("*.md"))):
            text = page.read_text("utf-8")
            fresh = PART.sub(lambda part, page=page: self._filled(page, part), text)
            if fresh != text:
                self._replace(page, fresh.encode)

    def _filled(self, page: Path, part: re.Match[str]) -> str:
        name, *arguments = part[2].split()
        text = self._figure(page, name, arguments) if name in FIGURES else TEXTS[name](*arguments)
        return f"{part[1]}\n{text}\n\n{part[3]}"

    def _figure(self, page: Path, name: str, arguments: list[str]) -> str:
        """Pixels vary with Matplotlib's version, so a figure carries a digest of its records."""
        if not (curves := FIGURES[name](*arguments)).lines:
            return ""
        path = self._root / f"docs/images/{'-'.join([name, *arguments])}.png"
        digest = hashlib.sha256(json.dumps(curves.lines).encode()).hexdigest()
        if not path.exists() or Image.open(path).info.get("records") != digest:
            self._replace(path, lambda: _stamped(curves.png(), digest))
        return f"![{curves.caption}]({os.path.relpath(path, page.parent)})"

    def _replace(self, path: Path, make: Callable[[], bytes]) -> None:
        self.outdated.append(path.relative_to(self._root))
        if not self._check:
            path.write_bytes(make())


def _stamped(png: bytes, digest: str) -> bytes:
    info, file = PngInfo(), io.BytesIO()
    info.add_text("records", digest)
    Image.open(io.BytesIO(png)).save(file, "PNG", pnginfo=info, optimize=True)
    return file.getvalue()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if any is out of date")
    manual = Manual(ROOT, check := parser.parse_args().check)
    manual.update()
    for path in manual.outdated:
        print(f"{path} {'is out of date' if check else 'was written'}.")
    return int(check and bool(manual.outdated))


if __name__ == "__main__":
    sys.exit(main())
