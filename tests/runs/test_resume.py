"""A resumed run is the run that never stopped."""

import shutil

import numpy as np
import pytest
from harness import CARTPOLE, final_values, probe, rows_with, train
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rl_suite.cli.main import main
from rl_suite.runs.directory import Run
from rl_suite.runs.private import Private, load_private, redistribute_replay, save_private
from rl_suite.runtime.roles.chief import Chief
from rl_suite.tracking.wandb_rows import OncePerStep

DDPG = (
    *("algo=ddpg", "network.hidden=[8,8]", "algo.batch_size=8", "algo.warmup_steps=100"),
    *("algo.noise.kind=ou", "algo.normalize_observations=true", "algo.replay_size=300"),
)
PENDULUM = ("env=pendulum", *DDPG, "algo.updates_per_step=0.7", "env.max_episode_steps=70")
CASES = {
    "a3c": (*CARTPOLE, "network=mlp_lstm", "network.lstm=4", "algo.normalize_observations=true"),
    "feudal": (*CARTPOLE, "algo=feudal", "algo.horizon=3", "algo.units=4"),
    "ddpg": (*PENDULUM, "algo.total_envs=8"),
    "ddpg-workers": (*PENDULUM, "algo.total_envs=4", "algo.asynchronous=true"),
    "dqn": (
        *("env=cartpole", "algo=dqn", "network.hidden=[8]", "algo.batch_size=8"),
        *("algo.warmup_steps=100", "algo.replay_size=300", "algo.publish_every=8"),
        "algo.priorities.enabled=true",
    ),
    "a3c-groups": ("env=cartpole", "algo.unroll=10", "algo.whitening=0.4"),
    "ppo": (*CARTPOLE, "algo=ppo", "algo.minibatch_size=80", "algo.epochs=2"),
    "mujoco": ("env=hopper", "algo.total_envs=4", "algo.envs_per_update=4", "algo.unroll=10"),
    "td_leaf": (
        "env=chess",
        "algo=td_leaf",
        "algo.aggregate=4",
        "algo.unroll=10",
        "env.max_episode_steps=35",
        "algo.replay_size=200",
    ),
}


def assert_same(one, other):
    for name, values in final_values(one).items():
        for key, array in values.items():
            assert np.array_equal(array, final_values(other)[name][key]), f"{name}/{key}"
    episodes = [
        [(row["env_steps"], row["episode/return"]) for row in rows_with(run, "worker")]
        for run in (one, other)
    ]
    assert episodes[0] == episodes[1] != []


@pytest.mark.parametrize("overrides", CASES.values(), ids=CASES)
@pytest.mark.usually("workers", "dqn", "a3c", "ppo", "td_leaf")
def test_n_steps_a_resume_and_n_more_equal_2n_steps(overrides):
    common = (*overrides, "schedule_steps=960", "eval.episodes=1")
    whole = train(*common, "total_steps=960", run_dir="whole")
    halves = train(*common, "total_steps=480", run_dir="halves")
    assert main(["run_dir=halves", "total_steps=960"]) == 0
    assert_same(whole, halves)


@pytest.mark.parametrize("algo", ["impala", "a3c"])
def test_whitening_goes_on_from_what_it_has_seen(algo):
    run = train(*CARTPOLE, f"algo={algo}", "algo.whitening=0.4", "total_steps=1600")
    assert main(["run_dir=run", "total_steps=2400"]) == 0
    values = final_values(run)["agent"]
    assert values["whitened"] == values["updates"] > 10 and values["actor_critic.factors"].any()


def test_a_crash_between_checkpoints_changes_nothing_either(monkeypatch):
    common = (*CARTPOLE, "total_steps=1600", "checkpoint.every_steps=640")
    whole, poll = train(*common, run_dir="whole"), Chief._poll

    def crash_later(chief):
        if chief.store.counters.env_steps == 1120:
            chief._drain()
            raise MemoryError
        return poll(chief)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Chief, "_poll", crash_later)
        train(*common)
    assert main(["run_dir=run"]) == 0
    assert rows_with(Run("run"), "event")[0]["env_steps"] == 640
    assert_same(whole, Run("run"))


def test_replay_follows_a_change_in_the_number_of_workers():
    def held(workers):
        replays = (load_private(run, f"worker-{index}").replay for index in range(workers))
        return [replay["reward"].tolist() if replay else [] for replay in replays]

    idle = (*DDPG, "algo.warmup_steps=1000", "algo.asynchronous=true", "algo.total_envs=4")
    run = train(*probe("Target"), *idle, "cluster.workers=3", "total_steps=96")
    before = {reward for own in held(3) for reward in own}
    assert main(["run_dir=run", "cluster.workers=2", "cluster.ps=2", "total_steps=128"]) == 0
    after = [reward for own in held(3) for reward in own]
    assert list(map(len, held(3))) == [64, 64, 0] and len(set(after)) == 128 and before < set(after)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(added=st.lists(st.integers(0, 12), min_size=1, max_size=4), count=st.integers(1, 5))
def test_dealing_keeps_every_row_once_and_the_oldest_first(added, count):
    run = Run("run")
    shutil.rmtree("run", ignore_errors=True)
    run.checkpoints.mkdir(parents=True)
    save_private(run, "learner-0", Private({"kept": 1}, {}, {}))
    rows = []
    for index, total in enumerate(added):
        ring = np.zeros(min(total, 5), int)
        for row in range(total):
            ring[row % 5] = 100 * index + row
        rows += ring.tolist()
        replay = {"n": ring, "added": np.array(total)}
        save_private(run, f"worker-{index}", Private({"own": index}, {}, replay))
    run.private.rename(run.private.with_suffix(".new"))  # as a kill in an earlier swap leaves it
    run.private.with_suffix(".old").mkdir()

    redistribute_replay(run, "worker", count)
    shares = [load_private(run, f"worker-{i}").replay.get("n", []) for i in range(5)]
    assert sorted(row for share in shares for row in share) == sorted(rows)
    assert (load_private(run, "learner-0").rng, load_private(run, "worker-0").rng) == (
        {"kept": 1},
        {"own": 0},
    )
    if count != len(added):
        assert np.ptp([len(share) for share in shares[:count]]) <= 1
        from_first = [row for row in shares[0] if row < 100]
        assert from_first == sorted(from_first)


def test_wandb_gets_no_step_twice_after_a_rollback():
    episodes = [{"env_steps": step} for step in (10, 20, 20, 30)]
    evaluation, rollback = (
        {"env_steps": 10, "eval/return": 1},
        {"env_steps": 10, "event": "rollback"},
    )
    rows = [*episodes, evaluation, rollback, *episodes[1:], evaluation, {"env_steps": 40}]
    assert list(filter(OncePerStep(), rows)) == [*episodes, evaluation, rollback, {"env_steps": 40}]


def test_a_command_with_interpolations_resumes_its_own_run(monkeypatch):
    monkeypatch.setenv("TASK", "3")
    command = ("env=cartpole", "seed=${oc.env:TASK}", "wandb.name=${env.id}-${seed}")
    for steps in (1, 1000):
        config = train(*command, f"total_steps={steps}").read_config()
        assert (config["seed"], config["wandb"]["name"]) == (3, "CartPole-v1-3")
