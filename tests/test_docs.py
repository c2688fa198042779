import gzip
import json
import random
import re
import shlex
import shutil
import struct
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import rows_with
from PIL import Image

from rl_suite.cli.main import COMMANDS as OTHER_COMMANDS
from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.finding import find_runs

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
COMMAND = re.compile(r"(?:python -m rl_suite|launch/run) ([^`|#\n]+)")
COMMANDS = sorted({found.strip() for page in PAGES for found in COMMAND.findall(page.read_text())})


def save_the_tutorial_s_environment():
    Path("homing.py").write_text(re.search(r"```python\n(.*?)```", TUTORIAL, re.S)[1])


@pytest.fixture
def users_files(stand_in_starcraft, monkeypatch):
    """What the docs take the reader to have."""
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/runs/stored/format-1/a3c", "RUN")
    for tasks in (ROOT / "benchmarks").glob("*_tasks.py"):
        shutil.copy(tasks, ".")
    save_the_tutorial_s_environment()
    rules = re.search(r"```python\n(.*?)```", (ROOT / "docs/own-game.md").read_text(), re.S)
    Path("stones.py").write_text(rules[1])
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("HOME", str(Path.cwd()))
    for folder in ("sketches", "maps"):
        Path(folder).mkdir()
    for angle in range(0, 180, 3):
        Image.linear_gradient("L").rotate(angle).save(f"sketches/{angle}.png")
    for side in ("train", "test"):
        shutil.copytree("sketches", f"faces/{side}")
    idx = struct.pack(">4I", 0x803, 60, 8, 8) + random.Random(0).randbytes(60 * 8 * 8)
    Path("train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx))
    Path("maps/Mine.SC2Map").touch()
    Path("sts-1-8.epd").write_text("k7/8/8/8/8/8/8/K6R w - - bm Rh8+;")
    Path("games.pgn").write_text("1. e4 e5 2. Nf3 Nc6 *")
    overlay = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.S)
    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/acrobot.yaml").write_text(overlay[1])


class Parsed(Exception):
    pass


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_accepted(command, users_files, monkeypatch):
    """Training is composed and checked, as a dry run. Other commands have their flags parsed."""
    words = shlex.split(command)
    if words[0].startswith("run_dir=outputs/"):  # it resumes what an earlier command began
        shutil.copytree("RUN", words[0].removeprefix("run_dir="))
    if words[0] not in OTHER_COMMANDS:
        words = [re.sub(r"^(env|seed)=(\w+),.*", r"\1=\2", word) for word in words]  # for speed
        trials = ["hydra.sweeper.n_trials=1"] * ("experiment=search" in command)
        words += [*trials, "dry_run=true"]
        if "hydra/launcher=parallel" in words:  # it forks, which hangs once TensorFlow has run
            subprocess.run([sys.executable, "-m", "rl_suite", *words], check=True, timeout=300)
        else:
            assert main(words) == 0
        return

    def stopping(parse):
        def parse_and_stop(parser, arguments):
            raise Parsed(parse(parser, arguments))

        return parse_and_stop

    for name in ("parse_args", "parse_intermixed_args"):
        monkeypatch.setattr(ArgumentParser, name, stopping(getattr(ArgumentParser, name)))
    with pytest.raises(Parsed):
        main(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for name, anchor in re.findall(r"]\(([^)#:]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name if name else page).read_text(), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.slow
def test_the_tutorial_goes_as_it_says():
    save_the_tutorial_s_environment()
    for block in re.findall(r"```sh\n(.*?)```", TUTORIAL, re.S):
        for line in block.splitlines():
            subprocess.run([sys.executable, *shlex.split(line)[1:]], check=True, timeout=400)
    first = Run("outputs/first")
    assert first.env_steps >= 60_000 and first.score > 200
    assert Image.open("first.gif").n_frames > 10
    assert rows_with(Run("outputs/homing"), "eval/return")[-1]["eval/is_success"] >= 0.8
    assert [run.state for run in find_runs(["outputs/study"])] == ["finished"] * 4
    assert "probability of improvement" in Path("study.html").read_text()


@pytest.fixture
def manual(monkeypatch):
    """Lists what is out of date in a copy of the manual."""
    monkeypatch.syspath_prepend(ROOT / "docs/tools")
    import generate

    shutil.copytree(ROOT / "docs", "docs")
    shutil.copy(ROOT / "README.md", ".")

    def outdated():
        (copy := generate.Manual(Path.cwd(), check=True)).update()
        return [path.as_posix() for path in copy.outdated]

    return outdated


def test_the_generated_parts_agree_with_the_code_and_the_records(manual):
    assert manual() == [], "Run python docs/tools/generate.py"
    assert "|  |\n" not in Path("docs/reference/config.md").read_text(), "A key has no comment"


def test_the_reference_spells_values_as_the_configs_do(manual):
    """A comment often opens with a value, and `Relu` is not `relu`."""
    from references import CONF, config_keys

    comments = "".join(path.read_text() for path in CONF.rglob("*.yaml"))
    for group in ("config", "algo", "env", "network", "cluster"):
        first_words = re.findall(r"^\| `.*` \| (\w+)", config_keys(group), re.MULTILINE)
        assert first_words and not [word for word in first_words if f"# {word}" not in comments]


def test_a_changed_record_outdates_its_table_and_its_figure(manual, monkeypatch):
    import baselines

    monkeypatch.setattr(baselines, "FOLDER", Path(shutil.copytree(baselines.FOLDER, "records")))
    record = Path("records/chess-td-leaf-seed1.json")
    record.write_text(record.read_text().replace('"score": ', '"score": -'))
    assert {"docs/results.md", "docs/images/curves-td_leaf.png"} <= {*manual()}


def test_an_interval_by_hand(manual):
    from baselines import with_interval

    assert with_interval([1, 2, 3], ".2f") == "2.00 ± 2.48"  # 4.303 / sqrt(3)


def test_the_site_s_search_knows_the_last_part_of_a_name(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/tools")
    from site_hooks import on_post_build

    text = "Set <code>cluster.hang_seconds=5</code>, <code>0.25</code> or <code>train/kl</code>."
    Path("search").mkdir()
    (index := Path("search/search_index.json")).write_text(json.dumps({"docs": [{"text": text}]}))
    on_post_build(SimpleNamespace(site_dir="."))
    assert json.loads(index.read_text())["docs"] == [{"text": f"{text} <p>hang_seconds kl</p>"}]
