"""The algorithm's settings say what is learned, and the cluster says only how fast."""

import json
import os
import shutil
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from harness import (
    QUIET,
    agent_for,
    final_values,
    job_for,
    launcher,
    pid_of,
    probe,
    refusal,
    rows_with,
    train,
    wait_for,
)
from hypothesis import given
from hypothesis import strategies as st

import rl_suite
from rl_suite.cli.main import main
from rl_suite.config import plan
from rl_suite.runs.directory import Run
from rl_suite.runs.private import load_private
from rl_suite.runtime import job as job_module
from rl_suite.runtime.job import share_of

ROOT = Path(__file__).parents[2]
DICE = (*probe("Dice"), "algo.total_envs=6", "algo.unroll=4", "network.hidden=[4]")
PPO = (*DICE, "algo=ppo", "algo.minibatch_size=12", "algo.epochs=3")
SAC = (*probe("Target"), "algo=sac", "network.hidden=[4]", "algo.batch_size=4", "algo.total_envs=6")
SAC += ("algo.warmup_steps=40", "algo.updates_per_step=0.5", "algo.publish_every=6")
DQN = ("env=pong", "algo=dqn", "algo.batch_size=4", "algo.total_envs=6", "algo.publish_every=6")
DQN += ("eval.env.max_episode_steps=5", "algo.replay_size=1000")
GAME = ("env=tictactoe", "algo=td_leaf", "eval.at_start=false", "algo.unroll=4")
CANVAS = ("env=paint_shapes", "env.size=16", "env.grid=8", "env.strokes=4", "algo.reward=l2")

UPDATES_IN_240_STEPS = {
    "a3c": ((*DICE, "algo.envs_per_update=3"), 20),
    "a2c": ((*DICE, "algo.envs_per_update=3", "algo.aggregate=all"), 10),
    "feudal": ((*DICE, "algo=feudal", "algo.envs_per_update=3", "algo.horizon=2"), 20),
    "ppo": (PPO, 60),
    "ddpg-asynchronous": ((*SAC[:-1], "algo=ddpg", "algo.asynchronous=true"), 100),
    "impala": ((*DICE, "algo=impala", "algo.batch_size=6"), 9),
    "sac": (SAC, 100),
    "dqn-images": ((*DQN, "algo.warmup_steps=40", "algo.updates_per_step=0.5"), 100),
    "td_leaf": ((*GAME, "algo.aggregate=6"), 10),
    "td_leaf-async": ((*GAME, "algo.aggregate=null", "algo.total_envs=6"), 10),
    "spiral": ((*CANVAS, "algo=spiral", "algo.total_envs=6", "algo.batch_size=6"), 9),
}
"""The learners of IMPALA and SPIRAL leave the last batch in the queue."""


@given(st.integers(1, 500), st.integers(1, 64))
def test_shares_add_up_and_differ_by_one_at_most(total, count):
    shares = [share_of(total, count, index) for index in range(count)]
    assert sum(shares) == total and max(shares) - min(shares) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "workers"), [*((name, 4) for name in UPDATES_IN_240_STEPS), ("a3c", 1), ("a2c", 1)]
)
@pytest.mark.usually("ppo", "a3c", "sac", "impala", "td_leaf-4", "dqn")
def test_a_budget_gives_the_same_updates_on_any_number_of_workers(name, workers):
    overrides, updates = UPDATES_IN_240_STEPS[name]
    run = train(*overrides, f"cluster.workers={workers}", "total_steps=240", "eval.episodes=1")
    counts = final_values(run)["agent"]
    assert (run.env_steps, counts["updates"], counts.get("stale", 0)) == (240, updates, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "algo", [(*DICE, "algo=impala"), (*CANVAS, "algo=spiral")], ids=["impala", "spiral"]
)
def test_a_lone_actor_does_not_run_ahead_of_its_learner(algo):
    run = train(
        *algo, "algo.total_envs=6", "algo.batch_size=2", "total_steps=96", "eval.episodes=1"
    )
    assert {row["train/policy_lag"] for row in rows_with(run, "train/policy_lag")} == {0}


@pytest.mark.parametrize(("workers", "budget"), [(1, 72), (3, 72), (2, 20)])
def test_each_round_learns_at_the_rate_of_its_first_step_on_any_cluster(
    workers, budget, monkeypatch
):
    from rl_suite.training.optimizer import Optimizer

    rates, steps = [], Optimizer.steps
    monkeypatch.setattr(Optimizer, "steps", lambda *given: rates.append(given[3]) or steps(*given))
    train(*PPO, "algo.lr=3", f"cluster.workers={workers}", f"total_steps={budget}")
    found = [rate["actor_critic"] for rate in rates]
    assert found == pytest.approx([3, 2, 1] if budget == 72 else [3])


@pytest.mark.slow
def test_a_resume_on_another_cluster_keeps_the_totals_and_the_replay():
    run = train(*SAC, "cluster.workers=3", "total_steps=120")
    assert main(["run_dir=run", "cluster.workers=2", "cluster.ps=2", "total_steps=240"]) == 0
    assert final_values(run)["agent"]["updates"] == 100
    assert len(set(load_private(run, "learner-0").replay["reward"])) == 240


@pytest.mark.parametrize("cluster", ["single", pytest.param("small", marks=pytest.mark.slow)])
def test_ppos_actors_are_exactly_one_round_behind(cluster):
    run = train(*PPO, "total_steps=480", "checkpoint.every_seconds=null", cluster=cluster)
    values = final_values(run)["agent"]
    assert (values["round"], values["updates"], values["updates.acting"]) == (20, 120, 114)
    lags = [row["train/policy_lag"] for row in rows_with(run, "train/policy_lag")]
    assert 6 * 19 / 20 <= lags[-1] <= 6


def test_a_round_that_the_budget_ends_in_is_still_whole():
    run = train(*PPO, "cluster.workers=3", "total_steps=25")
    assert (run.env_steps, final_values(run)["agent"]["updates"]) == (48, 12)


def test_ppos_learner_waits_again_for_an_actor_that_turns_out_to_be_slow(monkeypatch):
    agent, clock, queue = agent_for(*PPO), [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    context = SimpleNamespace(total_envs=2, is_stopping=False, others_have_stopped=lambda: False)
    context.pull, context.call_round = lambda _: {"round": 0}, lambda *_, **__: 1
    context.drain = lambda *_: {"round": np.array([queue.pop()]), "x": np.ones(1)} if queue else {}
    learner = agent.role("learner", context)

    def rollouts_in_a_round(arrivals):
        """By the second, the number of the round that an arriving rollout was made for."""
        gathering, began = learner.gather(), clock[0]
        for second in range(100):
            clock[0] = began + second
            queue.extend(arrivals.get(second, ()))
            try:
                next(gathering)
            except StopIteration as end:
                return len(end.value["x"]), second

    assert rollouts_in_a_round({1: [1], 5: [1]}) == (2, 5)
    assert rollouts_in_a_round({1: [1]}) == (1, 12)  # one is dead
    assert rollouts_in_a_round({1: [1]}) == (1, 3)
    assert rollouts_in_a_round({1: [1], 2: [0], 7: [1]}) == (2, 7)  # it is back, and slow


def test_an_algorithm_with_no_size_of_update_takes_all_environments_on_any_cluster(monkeypatch):
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    monkeypatch.syspath_prepend(Path.cwd())
    own = ("algo=awr", "algo.envs_per_update=null", "algo.total_envs=6", "cluster.workers=2")
    run = train("-cd", "conf", *probe("Dice"), *own, "total_steps=120")
    assert final_values(run)["agent"]["updates"] == 2


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (("algo.total_envs=null",), "algo.total_envs"),
        (("algo.total_envs=1e6",), "more than 4,096 for each worker"),
        (("algo=sac", "algo.asynchronous=true", "algo.publish_every=8"), "there is no learner"),
        ((*GAME, "algo.total_envs=200"), "no more games are played than algo.aggregate"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(overrides, words, capsys):
    assert words in refusal(capsys, "env=pendulum", *overrides)


def test_workers_with_no_work_are_not_started_and_the_user_is_told(capsys):
    run = train(*DICE, "cluster.workers=9", "total_steps=48")
    assert "cluster.workers=9, but there is work for only 6" in capsys.readouterr().out
    assert {row["worker"] for row in rows_with(run, "worker")} == set(range(6))


WIDE = "network.hidden=[2048,2048]"
SLEEPY = "env.wrappers=[{_target_: sleepy.Sleepy, seconds: 0.02}]"


@pytest.mark.parametrize(
    ("cores", "overrides", "workers", "threads"),
    [
        (16, ("env=pendulum", "algo=sac", WIDE), 1, (15, 1, 1)),
        (16, ("env=pendulum", "algo=sac", SLEEPY), 16, (1, 8, 2)),
        (16, ("env=pong", "algo=ppo"), 4, (1, 8, 8)),
        (16, ("env=pong", "algo=ppo", "network._target_=stored_code.Torso"), 4, (12, 1, 1)),
        (16, ("env=pong", "algo=impala"), 6, (1, 10, 10)),
        (16, ("env=pong", "algo=a3c"), 8, (2, 1, 1)),
        (32, ("env=pong", "algo=a3c"), 11, (3, 1, 1)),
        (32, ("env=pong", "algo=a3c", "algo.total_envs=256"), 32, (1, 1, 1)),
        (32, ("env=chess", "algo=td_leaf", "algo.depth=1"), 16, (2, 1, 1)),
        (32, ("env=chess", "algo=td_leaf"), 32, (1, 1, 1)),
        (2, ("env=pendulum", "algo=sac"), 1, (1, 2, 1)),
        (1, ("env=pendulum", "algo=sac"), 1, (1, 1, 1)),
        (16, ("env=pendulum", "algo=sac", SLEEPY, "algo.batch_size=8192"), 1, (1, 15, 4)),
        (2, ("env=pendulum", "algo=sac", "cluster.threads=1"), 1, (1, 1, 1)),
        (2, ("env=pendulum", "algo=sac", "cluster=single"), 1, (1, 1, 1)),
        (2, ("env=pendulum", "algo=sac", "network.hidden=[64,64]"), 1, (1, 1, 1)),
        (2, ("env=pendulum", "algo=ppo"), 2, (1, 1, 1)),
    ],
)
def test_the_plan_takes_the_workers_and_threads_that_help(
    cores, overrides, workers, threads, monkeypatch
):
    """The threads are the last trainer's: of an operation, of operations, and its batch's parts."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for module in (plan, job_module):
        monkeypatch.setattr(module, "usable_cores", lambda: cores)
    job = job_for(*overrides)
    assert (len(job.workers), job.threads_for(job.trainers[-1])) == (workers, threads)


def test_a_subclass_trains_as_its_parent_does():
    from rl_suite.algorithms.sac import SAC as Parent

    class Child(Parent):
        def load(self, shared):
            super().load(shared)

        def role(self, name, context):
            return super().role(name, context)

    common = [*QUIET, *SAC, "cluster=single", "total_steps=60"]
    parent, child = (
        rl_suite.train(common, algo=kind, run_dir=kind.__name__) for kind in (Parent, Child)
    )
    np.testing.assert_equal(final_values(parent), final_values(child))


@pytest.mark.slow
@pytest.mark.parametrize(("overrides", "ratio"), [(PPO, 1 / 4), (SAC, 1 / 2)], ids=["ppo", "sac"])
@pytest.mark.usually("sac")
def test_a_learner_and_an_actor_are_replaced_and_the_ratio_of_updates_holds(overrides, ratio):
    run = Run("run")
    cluster = ("cluster.workers=3", "cluster.ps=2", "checkpoint.every_seconds=1", "run_dir=run")
    with launcher(*QUIET, *overrides, *cluster, "total_steps=1e9") as process:
        wait_for((run.private / "learner-0.npz").exists)
        for role in ("learner", "actor"):
            os.kill(victim := pid_of(run, role), signal.SIGKILL)
            wait_for(lambda role=role, victim=victim: pid_of(run, role) != victim)
            steps = run.env_steps
            wait_for(lambda steps=steps: run.env_steps > steps + 1500)
        process.terminate()
        process.communicate(timeout=60)
    assert run.status()["restarts"] == 2
    assert final_values(run)["agent"]["updates"] == pytest.approx(ratio * run.env_steps, rel=0.1)


def test_a_record_holds_what_is_needed_to_cite_a_run(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from record import write_record

    run = train(*DICE, "total_steps=600", "seed=7", run_dir=Path("run").absolute())
    write_record(run, path := Path("record.json"))
    record = json.loads(path.read_text())
    assert str(Path.cwd()) not in path.read_text() and "seed=7" in record["commands"][0]
    assert sum(record["final_episodes"]) / 2 == pytest.approx(run.score, rel=1e-3)
    assert 10 < len(record["training"]) <= 50 and record["hardware"]["cores"] == os.cpu_count()
