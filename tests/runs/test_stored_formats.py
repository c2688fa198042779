"""Runs that releases have stored. They are never regenerated: each later release must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import agent_for, final_values, job_for, rows_with, train

from rl_suite.cli.main import main
from rl_suite.config.compose import Composer
from rl_suite.runs import trust
from rl_suite.runs.directory import Run
from rl_suite.runs.migration import migrate_command, migrate_config
from rl_suite.runs.private import load_private, save_private
from rl_suite.specs import nested

FOLDER = Path(__file__).parent / "stored"
STORED = sorted(path.parent for path in FOLDER.glob("format-*/*/config.yaml"))


def copy_of(name):
    return Run(shutil.copytree(FOLDER / "format-1" / name, "run"))


def score_of(folder, capsys):
    capsys.readouterr()
    assert main(["eval", str(folder), "--json", "--trust"]) == 0
    return json.loads(capsys.readouterr().out)["mean_return"]


@pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_evaluates_to_its_score_and_trains_on(stored, capsys):
    run = Run(shutil.copytree(stored, "run"))
    assert score_of(run, capsys) == pytest.approx(run.score, rel=0.01)

    steps, rows = run.env_steps, rows_with(run, "env_steps")
    updates = final_values(run)["agent"]["updates"]
    cluster = ("cluster=single", f"cluster.workers={run.read_config()['cluster']['workers']}")
    assert main(["run_dir=run", f"total_steps={steps + 100}", *cluster, "--trust"]) == 0
    assert run.env_steps >= steps + 100
    assert final_values(run)["agent"]["updates"] > updates
    assert rows_with(run, "env_steps")[: len(rows)] == rows


def test_a_stored_population_has_its_scores_and_goes_on(capsys):
    folder = shutil.copytree(FOLDER / "format-1/population", Path("population"))
    members = [Run(path) for path in sorted(folder.glob("member-*"))]
    assert [score_of(run, capsys) for run in members] == [run.score for run in members]
    stored = json.loads((folder / "population.json").read_text())
    same = [word for word in stored["identity"] if not word.startswith("algo.lr")]
    same += ["algo.lr=tag(log,interval(1e-4,1e-2))", "hydra.sweep.dir=population", "cluster=single"]
    brief = ("hydra.sweeper.final_episodes=2", "eval.episodes=2", "wandb.mode=disabled")
    sweep = ("-m", "hydra/sweeper=pbt", "hydra.sweeper.interval=128", "total_steps=384")
    assert main([*sweep, *same, *brief]) == 0
    assert [run.env_steps for run in members] == [384, 384]


@pytest.mark.parametrize(
    ("name", "roles", "totals"),
    [
        ("ppo-per-worker", {"actor", "learner"}, {"total_envs": 4, "minibatch_size": 32}),
        ("ppo-images", {"actor", "learner"}, {"total_envs": 4, "minibatch_size": 64}),
        ("sac-merging", {"actor", "learner"}, {"total_envs": 4, "asynchronous": False}),
        ("ddpg-asynchronous", {"worker"}, {"total_envs": 2, "asynchronous": True}),
        ("a3c", {"worker"}, {"total_envs": 2, "envs_per_update": 2}),
    ],
)
def test_sizes_become_the_totals_that_they_amounted_to(name, roles, totals):
    copy_of(name)
    job = job_for("run_dir=run", "cluster.workers=3")
    assert {task.role for task in job.trainers} == roles
    assert job.config.algo.model_dump(include=set(totals)) == totals


def test_a_users_own_kind_of_section_gains_no_keys_and_a_command_loses_those_that_went():
    algo = {"gae_lambda": 0.9, "normalize_observations": True, "default_num_envs": 3}
    stored = {"env": {"num_envs": 3}, "algo": algo, "network": {}, "cluster": {"workers": 2}}
    assert migrate_config(stored)["algo"].keys() == {*algo, "total_envs"} - {"default_num_envs"}
    words = ["algo=ppo", "env.num_envs=2", "algo.batch_size=8", "algo.unroll=4"]
    assert migrate_command(words) == ["algo=ppo", "algo.unroll=4"]


def test_a_run_that_merged_keeps_all_that_it_had_and_says_once_how_it_goes_on(capsys):
    run = copy_of("sac-merging")
    before, steps = final_values(run)["agent"], run.env_steps
    rewards = np.concatenate([load_private(run, f"worker-{i}").replay["reward"] for i in (0, 1)])
    told = []
    for more in (1, 40):
        assert main(["run_dir=run", "cluster=single", f"total_steps={steps + more}"]) == 0
        told.append("".join(capsys.readouterr()).count("actors feed one learner"))
    assert told == [1, 0]
    held = load_private(run, "learner-0").replay["reward"]
    assert sorted(held[: len(rewards)]) == sorted(rewards)
    after = final_values(run)["agent"]
    new = after["updates"] - before["updates"]
    assert new == run.env_steps - steps  # with no second warm-up
    assert (after["critic.square"] >= 0.999**new * before["critic.square"] * 0.99).all()


def test_a_workers_own_whitening_joins_the_shared_values():
    run = copy_of("a3c")
    config = run.unmigrated_config()
    config["algo"]["whitening"] = 0.5
    (run.path / "config.yaml").write_text(json.dumps(config))
    sizes = agent_for("run_dir=run").shared()["agent"].initial_values()
    matrices = np.arange(2 * len(sizes["actor_critic.factors"]), dtype="f").reshape(2, -1) / 1e6
    stored = {"count": np.array(1000), "0.0": matrices[:, :9], "0.1": matrices[:, 9:]}
    own = load_private(run, "worker-0")
    save_private(run, "worker-0", own._replace(role=nested(**{"whitening.actor_critic": stored})))
    assert (
        main(["run_dir=run", f"total_steps={run.env_steps + 1}", "cluster=single", "--trust"]) == 0
    )
    values = final_values(run)["agent"]
    assert 1000 < values["whitened"] < 1020
    assert np.array_equal(values["actor_critic.factors"], matrices[1])


def test_its_owner_still_needs_no_trust_for_a_run_that_is_migrated():
    run = copy_of("own-torso")
    assert main(["eval", "run"]) == 2
    trust.remember(run, run.unmigrated_config())
    assert main(["eval", "run"]) == 0


def test_frozen_weights_that_were_never_saved_reach_a_run_with_another_seed(capsys):
    donor = copy_of("own-torso")
    task = ("env=cartpole", "algo=ppo", "network._target_=stored_code.Torso", "init_from=run")
    heir = train(*task, "seed=1", "eval.at_start=true", "total_steps=1", run_dir="heir")
    assert rows_with(heir, "eval/return")[0]["eval/return"] > donor.score / 2 > 40


def test_a_migrated_environment_has_the_settings_of_a_new_one():
    """Or a report would take old and new runs of one task for different methods."""
    old, new = copy_of("a3c").read_config()["env"], Composer().compose(["env=cartpole"])["env"]
    assert {key: old.get(key) for key in new} == new | {"reward_scale": 0.1}  # as it was stored
