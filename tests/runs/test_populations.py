"""Population-based training: its choices by hand, and its copies on real runs."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import QUIET, final_values, launcher, probe, refusal, rows_with, wait_for

import rl_suite
from rl_suite.cli.main import main
from rl_suite.errors import RunError
from rl_suite.runs.checkpoints import Checkpoints
from rl_suite.schemas.population import PopulationSettings
from rl_suite.sweeps import job as sweep_job
from rl_suite.sweeps import population as sweep_population
from rl_suite.sweeps.lineage import Generation, Member, Population, member_run, read_population
from rl_suite.sweeps.search_space import Choice, Interval, split_space
from rl_suite.sweeps.selection import exploit_and_explore, initial_members

RATE = "algo.lr=tag(log,interval(1e-6,1e-2))"
PBT = ("-m", *QUIET, "hydra/sweeper=pbt", "hydra.sweep.dir=pop")
SMALL = (
    *(*PBT, "env=cartpole", "cluster=single", "algo.unroll=8", "algo.total_envs=4", RATE),
    *("algo.normalize_observations=true", "algo.lr_schedule=constant", "total_steps=128"),
    *(f"hydra.sweeper.{word}" for word in ("members=2", "interval=64", "final_episodes=3")),
)
FOLDER = Path("pop")


def rules(**changes):
    usual = {"members": 8, "interval": None, "replace": 0.25, "step": 0.25, "resample": 0}
    return PopulationSettings(**usual | changes, final_episodes=1, params=None)


def test_values_are_placed_and_moved_along_their_lines():
    rate, count, choice = Interval(1e-6, 1e-2, True), Interval(1, 5, False, True), Choice([2, 4, 8])
    assert [rate.at(place) for place in (0, 0.5, 1)] == [1e-6, 1e-4, 1e-2]
    assert [rate.moved(1e-4, by) for by in (0.25, -0.25, 0.9)] == [1e-3, 1e-5, 1e-2]
    assert [count.moved(*each) for each in ((3, 0.01), (3, -0.5), (5, 0.01))] == [4, 1, 5]
    assert [choice.moved(*each) for each in ((4, 0.01), (4, -1), (8, 1))] == [8, 2, 8]
    assert split_space(
        ["algo.tau=0.1,0.2", "env=pong", "algo.epochs=range(3,1,-1)", "algo.tau=1"]
    ) == (
        {"algo.epochs": Choice([2, 3])},
        ["algo.tau=1", "env=pong"],
    )


def test_initial_members_cover_every_part_of_each_range():
    space = {"a": Interval(0, 8, False), "b": Interval(1, 1e8, True)}
    members = initial_members(space, 8, np.random.default_rng(0))
    assert sorted(int(each.settings["a"]) for each in members) == [*range(8)]
    assert sorted(int(np.log10(each.settings["b"])) for each in members) == [*range(8)]


def scored(scores):
    members = [Member(settings={"a": n}, parent=n, score=each) for n, each in enumerate(scores)]
    return Generation(steps=1, members=members)


@pytest.mark.parametrize(
    ("scores", "replace", "followers"),
    [
        ([5, 0, 7, 6, -1, 3, 4, 2], 0.25, {1, 4}),
        ([5, None, 7, 6, None, None, 4, 2], 0.25, {1, 4, 5}),
        ([5, None, 7, 6, 1, 3, 4, 2], 0.25, {1, 4}),
        ([5, 0, 7, 6, -1, 3, 4, 2], 0, set()),
        ([7] * 8, 0.25, set()),
    ],
)
def test_the_worst_follow_the_best_with_their_settings_moved(scores, replace, followers):
    space, rng = {"a": Interval(0, 8, False)}, np.random.default_rng(0)
    for n, member in enumerate(
        exploit_and_explore(scored(scores), space, rules(replace=replace), rng)
    ):
        if n in followers:
            assert member.parent in (2, 3) and abs(member.settings["a"] - member.parent) == 2
        else:
            assert (member.parent, member.settings) == (n, {"a": n})


@pytest.mark.parametrize("seed", range(30))
def test_no_parent_is_itself_replaced_and_every_failure_is(seed):
    rng = np.random.default_rng(seed)
    scores = [1, *rng.choice([None, -1, 0, 1, 2], rng.integers(1, 12))]
    space, own = {"a": Interval(0, 12, False)}, rules(replace=rng.random() / 2, resample=0.5)
    members = exploit_and_explore(scored(scores), space, own, rng)
    for member in members:
        assert members[member.parent].parent == member.parent and scores[member.parent] is not None
        assert 0 <= member.settings["a"] <= 12


def test_ancestry_follows_the_weights_back():
    generations = [
        Generation(steps=1, members=[Member(settings={}, parent=n) for n in parents])
        for parents in ([0, 1, 2], [0, 2, 2], [1, 1, 2])
    ]
    assert Population(identity=[], generations=generations).ancestry(0) == [2, 1, 0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("network.lstm=8,16", "network's shape"),
        ("algo=dqn algo.quantiles=4,8", "network's shape"),
        ("seed=0,1", "give seed one value"),
        ("algo.lr=1e-3", "needs a setting to vary"),
        ("algo.lr=tag(log,interval(0,1))", "above 0"),
        ("algo.gamma=interval(0.9,1.5)", "algo.gamma"),
        ("algo.optimizer.name=adam,sgd", "only numbers"),
        ("env=pendulum algo=sac algo.entropy=0.1,1", "learn_entropy=false"),
        ("algo.optimizer.name=sgd algo.optimizer.decay=0.9,0.99", "does not use"),
        ("max_seconds=5", "equal steps"),
        ("hydra.sweeper.interval=128", "no member would be replaced"),
        ("hydra.sweeper.members=1", "hydra.sweeper.members"),
        ("hydra.sweep.subdir=mine", "member-0"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(words, cause, capsys):
    usual = [word for word in SMALL if "unroll" not in word]
    assert cause in refusal(capsys, *usual, *words.split()) and not FOLDER.exists()


def is_same(one, other):
    ours, theirs = final_values(one), final_values(other)
    return all(np.array_equal(ours[n][key], theirs[n][key]) for n in theirs for key in theirs[n])


@pytest.mark.slow
def test_a_copy_that_is_cut_off_is_completed_and_a_failure_is_replaced(monkeypatch, capsys):
    start, save, copies = sweep_job.start, Checkpoints.save, []

    def failing(job, words):
        if job.run.path.name == "member-1" and job.config.total_steps == 64:
            raise RunError("Its node was lost.")
        return start(job, words)

    def cut_off(checkpoints, *arguments):
        if checkpoints.best_file.parents[1].name == "member-1":
            raise KeyboardInterrupt
        save(checkpoints, *arguments)

    def inherit(child, parent, *others, inherit=sweep_population.inherit):
        inherit(child, parent, *others)
        copies.append(is_same(child, parent))

    monkeypatch.setattr(sweep_job, "start", failing)
    monkeypatch.setattr(sweep_population, "inherit", inherit)
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", cut_off)
        assert main(SMALL) == 130
    assert read_population(FOLDER).generations[-1].stage == "copying"
    assert "differs in seed" in refusal(capsys, *SMALL, "seed=1")

    assert main([*SMALL, "total_steps=192", "eval.episodes=5"]) == 0
    population = read_population(FOLDER)
    assert copies == [True, True] and population.failures == 1
    assert [each.steps for each in population.generations] == [64, 128, 192]
    for number, member in enumerate(population.generations[-1].members):
        run = member_run(FOLDER, number)
        assert (run.state, run.score, run.read_config()["seed"]) == (
            "finished",
            member.score,
            number,
        )
        assert rows_with(run, "train/lr")[-1]["train/lr"] == pytest.approx(
            member.settings["algo.lr"]
        )
    winner = population.winner
    again = rl_suite.evaluate(member_run(FOLDER, winner.member), episodes=3, seed=winner.seed)
    assert again["returns"] == winner.returns and winner.seed not in (0, 1)

    assert main(["report", "pop", "--out", "r.html"]) == 0
    assert "3 fresh episodes" in Path("r.html").read_text() and Path("r-population-1.png").exists()
    stored = json.loads(Path("pop/population.json").read_text())
    stored["generations"][1]["members"][0]["parent"] = 2
    Path("pop/population.json").write_text(json.dumps(stored))
    assert "is damaged" in refusal(capsys, *SMALL)


@pytest.mark.slow
@pytest.mark.thorough
def test_a_killed_parallel_population_resumes_and_leaves_the_rates_that_learn_nothing():
    words = (
        *(*PBT, *probe("Bandit"), "cluster=single", "hydra/launcher=parallel", "total_steps=6000"),
        *("algo.unroll=8", "algo.lr=1e-12,1e-2", "eval.policy=sample", "eval.episodes=50"),
        *(f"hydra.sweeper.{word}" for word in ("members=2", "interval=3000", "resample=0")),
    )
    with launcher(*words) as process:
        wait_for(lambda: any(member_run(FOLDER, n).state == "running" for n in (0, 1)))
        os.kill(process.pid, signal.SIGKILL)
    with launcher(*words) as process:
        assert "The winner is" in process.communicate(timeout=300)[0]
    first, last = read_population(FOLDER).generations
    assert min(each.score for each in first.members) < 0.5 < min(e.score for e in last.members)


@pytest.mark.slow
@pytest.mark.thorough
def test_a_follower_always_trains_though_one_rollout_is_longer_than_an_interval():
    assert main([*SMALL, "hydra.sweeper.interval=5", "total_steps=40", "algo.total_envs=2"]) == 0
    generations = read_population(FOLDER).generations
    assert [each.steps for each in generations] == [5, 17, 33, 40]
    assert [member.parent for member in generations[-1].members] == [0, 1]
