"""Relabelled goals, rewards and endings, and what they let an agent learn."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from harness import agent_for, env_for, refusal, rows_with, train

from rl_suite.cli.main import main
from rl_suite.data.replay import Replay
from rl_suite.data.sampling import Sampler
from rl_suite.envs.goals import Steps
from rl_suite.envs.step_info import read_info
from rl_suite.training.replaying import ReplayActor, ReplayLearner

ON = ("algo=dqn", "algo.hindsight.enabled=true")
FINAL = "algo.hindsight.strategy=final"


def ladder(name="Ladder", **kwargs):
    own = (f"env.kwargs.{key}={value}" for key, value in kwargs.items())
    return ("env=gym", f"env.id=goal_probes:{name}-v0", *own)


def filled(*overrides, skip=0):
    """A learner that has checked and stored three episodes, after `skip` steps."""
    overrides = (*ON, "algo.hindsight.share=1", "algo.replay_size=8", "algo.gamma=0.5", *overrides)
    context = SimpleNamespace(index=0, peers=1, total_envs=1, env_steps=0, progress=0)
    context.rng, context.make_env = np.random.default_rng(0), lambda **_: env_for(*overrides)
    context.demonstrations = dict
    agent = agent_for(*overrides)
    actor, learner = ReplayActor(agent, context), ReplayLearner(agent, context)
    for _ in range(skip + 12):
        step, truncated = actor.step(at_random=True)
        learner.hindsight.check(step)
        learner.replay.add(step, truncated=truncated)
    return learner


def relabelled(*overrides, skip=0):
    return drawn(filled(*overrides, skip=skip))


def drawn(learner):
    """How often each (rung, goal, reward, next rung, terminated) is."""
    batch, _ = learner.sampler.draw((6000,), 0, np.random.default_rng(0))
    before, after = (rungs(x["vector"]) for x in (batch.observation, batch.next_observation))
    assert (before[:, 1] == after[:, 1]).all()
    columns = [before[:, 0], before[:, 1], batch.reward, after[:, 0], batch.terminated]
    rows, counts = np.unique(np.array(columns, float).T.round(3), axis=0, return_counts=True)
    return dict(zip(map(tuple, rows.tolist()), counts / 6000, strict=True))


def rungs(vector):
    """Achieved and desired."""
    parts = vector.reshape(len(vector), 3, -1)[:, :2]
    if parts.shape[-1] > 1:
        return parts.argmax(-1) - 2
    return parts[..., 0] * (255 if parts.max() < 1 else 1)


@pytest.mark.parametrize("kind", ["box", "bytes", "discrete"])
def test_a_future_goal_is_any_that_the_rest_of_the_episode_reached(kind):
    expected = {
        (rung, goal, goal == rung + 1, rung + 1, goal == rung + 1): 1 / 4 / (4 - rung)
        for rung in range(4)
        for goal in range(rung + 1, 5)
    }
    assert relabelled(*ladder(kind=kind)) == pytest.approx(expected, abs=0.02)


def test_final_goals_under_a_wrapper_are_scaled_as_real_rewards_and_read_their_steps_info():
    own = ("algo.hindsight.strategy=final", "env.reward_scale=10", "env.reward_clip=0.5")
    wrapped = "env.wrappers=[gymnasium.wrappers.RecordEpisodeStatistics]"
    assert set(relabelled(*ladder("Tiring"), *own, wrapped)) == {
        *((0, 4, -1, 1, 0), (1, 4, -2, 2, 0), (2, 4, -3, 3, 0), (3, 4, 5, 4, 1))
    }


def test_a_flag_that_only_a_success_reads_is_carried_and_endings_need_no_function():
    found = relabelled(*ladder("Flagged"))
    assert {row for row in found if row[2]} == {(1, 2, 1, 2, 0), (3, 4, 1, 4, 0)}


def test_a_wrapper_that_changes_only_the_reward_of_success_fails_the_run(capsys):
    own = (
        "env.wrappers=[probes.Doubled]",
        "cluster=single",
        "total_steps=999",
        "algo.replay_size=99",
    )
    assert main([*ON, *ladder("Late"), *own, "wandb.mode=disabled"]) == 1
    assert "paid 2, but compute_reward gives 1" in capsys.readouterr().err


def test_an_n_step_return_stops_where_the_new_goal_is_reached():
    found = relabelled(*ladder(goal=3), "algo.n_step=2")
    assert {row for row in found if row[0] == 0} == {
        *((0, 1, 1, 1, 1), (0, 2, 0.5, 2, 1), (0, 3, 0, 2, 0))
    }


def test_a_share_of_samples_keeps_its_real_goal():
    found = relabelled(*ladder(), "algo.hindsight.share=0.75")
    assert sum(found[row] for row in found if row[1] == 9) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(("real_goal", "stands"), [(3, False), (9, True)])
def test_only_an_ending_that_the_real_goal_did_not_cause_stands_under_another(real_goal, stands):
    goals = env_for(*ladder(), *ON).goals()
    real, unreached = np.float32([[3, real_goal, 3]]), np.float32([[7]])
    steps = Steps(real, real, read_info([{}], goals.info))
    assert goals.terminated(steps, unreached, np.array([True])) == [stands]


@pytest.mark.parametrize("name", ["Relay", "Fleeing"])
def test_a_goal_may_move_after_a_step_is_paid_or_before(name):
    assert set(relabelled(*ladder(name), FINAL, skip=48)) == {
        *((0, 4, 0, 1, 0), (1, 4, 0, 2, 0), (2, 4, 0, 3, 0), (3, 4, 1, 4, 0))
    }


@pytest.mark.parametrize("name", ["Bumpy", "Sparing"])
def test_a_cost_that_no_trial_step_had_stands_under_another_goal(name):
    learner = filled(*ladder(name), FINAL, skip=36)
    assert set(drawn(learner)) == {
        *((0, 4, 0, 1, 0), (1, 4, -2.5, 2, 0), (2, 4, 0, 3, 0), (3, 4, 1, 4, 1))
    }
    assert not any("map" in key for key in learner.hindsight.info)


def test_goals_and_info_reach_compute_reward_unrounded():
    batch, _ = filled(*ladder("Remote"), FINAL).sampler.draw((99,), 0, np.random.default_rng(0))
    assert set(batch.reward.tolist()) == {13, 22, 31, 40}


@pytest.mark.parametrize("by", ["flag", "own_goal", "nothing"])
def test_a_reward_that_ignores_its_goals_is_refused(by, capsys):
    assert "so it ignores its goals" in refusal(capsys, *ON, *ladder("Judging", by=by))


@pytest.mark.parametrize("by", ["rest", "finish", "time"])
def test_goals_that_count_only_at_times_or_by_ending_a_cost_are_accepted(by):
    assert (3, 4, {"rest": 0, "finish": 1, "time": -1}[by], 4, 1) in relabelled(
        *ladder("Judging", by=by), FINAL
    )


def test_a_replay_with_only_the_rounded_info_that_was_read_is_relabelled_as_before():
    learner = filled(*ladder("Tiring"), FINAL)
    state, expected = learner.replay.state(), drawn(learner).keys()
    effort = state["observation/auxiliary/info/exact/effort"].astype(np.float32)
    state = {key: column for key, column in state.items() if "exact" not in key}
    example = learner.replay.sample((1,), np.random.default_rng(0))
    example.observation.update(learner.hindsight.blank())
    replay = Replay(8, example, episodes=True)
    replay.load(state | {"observation/auxiliary/info/effort": effort})
    learner.sampler = Sampler(replay, learner.settings, learner.hindsight)
    assert drawn(learner).keys() == expected and (3, 4, 0.6, 4, 1) in expected


@pytest.mark.parametrize(
    ("env", "words"),
    [
        (["env=cartpole"], "key observation, the observation key achieved_goal, the obs"),
        (["env=cartpole"], "the method compute_reward"),
        (["env=pong"], "env=pong. It has no goals"),
        (
            [*ladder(), "env.wrappers=[goal_probes.Penalized]"],
            "paid -1, but compute_reward gives 0",
        ),
        (ladder("Restless"), "must depend only on the goals"),
        (ladder("Wordy"), "info['label'] should be numbers"),
    ],
)
def test_an_environment_without_the_convention_is_refused_with_the_cause(env, words, capsys):
    assert words in refusal(capsys, *ON, *env)


def test_a_setting_of_a_part_that_is_off_is_not_ignored_in_silence(caplog):
    env_for("env=cartpole", "algo=dqn", "algo.hindsight.share=0.5")
    assert "algo.hindsight.share has no effect without algo.hindsight.enabled" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(("enabled", "least", "most"), [(True, 0.9, 1), (False, 0, 0.2)])
@pytest.mark.usually("True")
def test_bits_are_flipped_to_a_goal_only_with_hindsight(enabled, least, most, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    task = ("env=gym", "env.id=goal_tasks:BitFlip-v0", "env.kwargs.bits=10")
    own = (f"algo.hindsight.enabled={enabled}", "env.log_info=[is_success]", "eval.episodes=50")
    run = train(*task, "algo=dqn", *own, "algo.epsilon.steps=4000", "total_steps=16000")
    assert least <= rows_with(run, "eval/return")[-1]["eval/is_success"] <= most


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["sac", "dqn"])
@pytest.mark.usually("sac")
def test_goals_that_differ_by_little_far_from_0_are_learned(algo):
    task = ladder("Surveyor", continuous=algo == "sac")
    small = ("network.hidden=[32,32]", "algo.batch_size=32", "algo.warmup_steps=200")
    run = train(*task, f"algo={algo}", ON[1], *small, "total_steps=2000", "eval.episodes=20")
    assert run.score > -0.4  # blind to the goal, it would score -1
