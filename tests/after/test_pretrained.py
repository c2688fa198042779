import json
from pathlib import Path

import numpy as np
import pytest
from harness import QUIET, refusal, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.runs import pretrained
from rl_suite.runs.directory import Run

CARTPOLE = "pretrained:cartpole"


def files():
    return {path: path.stat() for path in (pretrained.FOLDER, *pretrained.FOLDER.rglob("*"))}


@pytest.fixture(autouse=True)
def nothing_is_written_into_the_package():
    before = {path: stat.st_mtime_ns for path, stat in files().items()}
    yield
    assert {path: stat.st_mtime_ns for path, stat in files().items()} == before


@pytest.mark.parametrize("name", pretrained.names())
def test_each_agent_earns_its_recorded_score(name):
    run = Run(f"pretrained:{name}")
    returns = rl_suite.evaluate(run, episodes=7)["returns"]
    assert np.median(returns) == pytest.approx(run.score, rel=0.15)


def test_they_are_small_and_name_no_machine():
    assert sum(stat.st_size for stat in files().values()) < 15e6
    texts = [path.read_text() for path in files() if path.suffix in (".json", ".yaml")]
    assert texts and not any(start in text for text in texts for start in (" /", '"/', "=/"))


def test_the_list_has_each_agent_with_its_command_and_commit(capsys):
    assert main(["pretrained"]) == 0 and CARTPOLE in capsys.readouterr().out
    assert main(["pretrained", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["run"] for row in rows] == [f"pretrained:{name}" for name in pretrained.names()]
    assert all("algo=" in row["commands"][0] and len(row["commits"][0]) == 40 for row in rows)


def test_one_is_loaded_and_exported():
    action, _ = rl_suite.load_policy(CARTPOLE).act(np.float32([0, 0, 0.1, 1]), None)
    assert action == 1  # the pole falls to the right
    assert (
        main(["export", CARTPOLE, "--out", "model"]) == 0 and Path("model/saved_model.pb").exists()
    )


@pytest.mark.parametrize("key", ["init_from", "demonstrations"])
def test_a_run_starts_from_one(key):
    run = train("env=cartpole", "algo=ppo", f"{key}={CARTPOLE}", "total_steps=2000", "algo.lr=1e-5")
    assert run.score > 200 and run.read_config()[key] == CARTPOLE


@pytest.mark.slow
def test_an_agent_with_target_networks_is_fine_tuned_with_no_warning(caplog):
    words = "env=humanoid", "algo=sac", "init_from=pretrained:humanoid", "total_steps=64"
    assert train(*words, "algo.replay_size=1000").score > 3000 and "afresh" not in caplog.text


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["eval", "pretrained:cartpol"], "cartpole"),
        (["eval", "pretrained:../conf"], "rl_suite pretrained"),
        ([*QUIET, f"run_dir={CARTPOLE}"], f"init_from={CARTPOLE}"),
        (["report", CARTPOLE], "keeps only its weights"),
    ],
)
def test_a_wrong_use_says_what_to_do(words, advice, capsys):
    assert advice in refusal(capsys, *words)
