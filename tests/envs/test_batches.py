"""A Gymnasium `VectorEnv` as the environment."""

import batch_probes
import gymnasium
import numpy as np
import pytest
from harness import QUIET, env_for, job_for, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.data.rollout import Collector, Decision
from rl_suite.data.seat_rollout import SeatCollector
from rl_suite.envs.batch import GymBatch
from rl_suite.runs.private import load_private
from rl_suite.specs import MASK, VECTOR, Episodes

MODES = ("NextStep", "SameStep", "Disabled")


def batch(name="Counting", **kwargs):
    own = (f"env.kwargs.{key}={value}" for key, value in kwargs.items())
    return ["env=gym", f"env.id=batch_probes:{name}", *own]


def rollouts(env, count, length):
    """The action is the allowed one after t, and the value is 100 x the episode + t."""

    def decide(observation, first, state):
        _, episode, t = observation[VECTOR][:, :3].T
        action = {"discrete": (t[:, None].astype(np.int32) + 1) % 3}
        return Decision(action, 100 * episode + t, np.where(first[:, None], 0, state) + 1, {})

    kind = Collector if env.acting is None else SeatCollector
    collector = kind(env, decide, np.zeros((env.num_envs, 1), np.float32))
    return [collector.collect(length) for _ in range(count)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [1, 4, 7])
def test_every_mode_gives_each_true_transition_once(mode, length):
    env, following = env_for(*batch(mode=mode), num_envs=5), dict.fromkeys(range(5), (0, 0))
    env.watch_info({"t": ()})
    for rollout in rollouts(env, 6, length):
        number, episode, t = np.moveaxis(rollout.observation[VECTOR][..., :3], -1, 0)
        ended = t + 1 == 2 + number % 3
        assert np.array_equal(rollout.first, t == 0)
        assert np.array_equal(rollout.initial_state[t[0] > 0, 0], t[0][t[0] > 0])
        assert np.array_equal(rollout.reward, (t + 1) % 3 + 1)
        assert np.array_equal(rollout.terminated, ended & (episode % 2 == 1))
        assert np.array_equal(rollout.truncated, ended & (episode % 2 == 0))
        assert np.array_equal(rollout.info["t"], t + 1)
        assert np.array_equal(rollout.observation[MASK].argmin(-1), t % 3)
        led_to, goes_on = rollout.next_observation(), ~rollout.terminated
        assert np.array_equal(led_to[VECTOR][..., :3], np.stack([number, episode, t + 1], -1))
        assert np.array_equal(led_to[MASK].argmin(-1), (t + 1) % 3)
        assert np.array_equal(rollout.next_value[goes_on], (rollout.value + 1)[goes_on])
        for n, now, step, is_last in zip(
            *(x.T.flat for x in (number, episode, t, ended)), strict=True
        ):
            assert following[n] == (now, step)
            following[n] = (now + 1, 0) if is_last else (now, step + 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("limit", "endless"), [(None, False), (3, False), (3, True)])
def test_episodes_are_scored_and_limited_alike_in_every_mode(mode, limit, endless):
    words = (*batch(mode=mode, endless=endless), "env.log_info=[t,big]")
    env, steps = env_for(*words, f"env.max_episode_steps={limit or 'null'}", num_envs=3), []
    env.on_step = steps.append
    found = rollouts(env, 4, 5)
    episodes = [episode for step in steps for episode in step.episodes]
    assert {episode.env for episode in episodes} == {0, 1, 2} and len(episodes) > 12
    for episode in episodes:
        length = 3 if endless else min(2 + episode.env, limit or 9)
        assert (episode.length, episode.score) == (length, sum((2, 3, 1, 2)[:length]))
        assert episode.info == {"t": length} | ({"big": length} if length > 2 else {})
    for rollout in found:
        assert np.array_equal(rollout.first, rollout.observation[VECTOR][..., 2] == 0)


@pytest.mark.parametrize("mode", MODES)
def test_gymnasium_s_own_batches_play_the_episodes_of_one_environment(mode):
    env = env_for(*batch("looped", id="Taxi-v4", mode=mode), num_envs=2)
    one, observation = gymnasium.make("Taxi-v4"), env.start()
    state, info = one.reset(seed=env._seed)
    for _ in range(450):
        if env.acting is not None and not env.acting[0]:
            observation = env.step({"discrete": np.zeros((2, 1), np.int32)}).observation
        assert observation[VECTOR][0].argmax() == state
        assert observation[MASK][0].tolist() == info["action_mask"].astype(bool).tolist()
        step = env.step({"discrete": observation[MASK].argmax(1)[:, None]})
        state, reward, *ends, info = one.step(int(info["action_mask"].argmax()))
        assert (step.last_observation[VECTOR][0].argmax(), step.reward[0]) == (state, reward)
        observation = step.observation
        state, info = one.reset() if any(ends) else (state, info)


def test_a_step_s_episodes_are_averaged_with_those_that_have_the_same_keys():
    found = Episodes(
        np.arange(3), np.array([1.0, 2, 6]), np.full(3, 4), {"x": np.array([1, np.nan, 2])}
    )
    assert sorted(found.means(), key=lambda each: each[1]) == [
        ({"return": 2, "length": 4}, 1),
        ({"x": 1.5, "return": 3.5, "length": 4}, 2),
    ]


@pytest.mark.parametrize(
    ("kwargs", "words"),
    [
        ({"mode": "null"}, "metadata['autoreset_mode'] is None"),
        ({"mode": "Later"}, "is 'Later'"),
        ({"num_envs": 8}, "algo.total_envs"),
        ({"fault": "size"}, "asked for 3 environments, and has 4"),
        ({"fault": "shape"}, "observation['count'] of the shape (3, 2)"),
        ({"fault": "reward"}, "reward of the shape (1,)"),
        ({"fault": "no_final", "mode": "SameStep"}, "info['final_obs']"),
        ({"fault": "resets_all", "mode": "Disabled"}, "must leave the other environments"),
    ],
)
def test_a_batch_that_breaks_the_rules_is_refused(kwargs, words, capsys):
    assert words in refusal(capsys, *batch(**kwargs))


def test_an_id_is_a_batch_unless_that_is_declined_or_wrapped_one_by_one(capsys):
    words, wrapper = ("env=gym", "env.id=CartPole-v1"), "env.wrappers=[gymnasium.wrappers.{}]"
    assert type(env_for(*words)) is GymBatch
    assert type(env_for(*words, wrapper.format("vector.FlattenObservation"))) is GymBatch
    assert type(env_for(*words, wrapper.format("FlattenObservation"))) is not GymBatch
    assert type(env_for(*words, "env.prefer_batch=false")) is not GymBatch
    learning = wrapper.format("vector.NormalizeObservation")
    assert "algo.normalize_observations=true" in refusal(capsys, *words, learning)
    with pytest.raises(rl_suite.Refusal, match="parameter num_envs"):
        rl_suite.train(env=lambda: batch_probes.Forever(4))


@pytest.mark.parametrize("algo", ["ppo", "a3c", "impala", "feudal"])
def test_the_totals_suit_a_batch_unless_the_budget_is_small(algo):
    assert job_for(*batch(), f"algo={algo}").total_envs >= 256
    assert job_for(*batch(), f"algo={algo}", "total_steps=5e4").total_envs <= 32
    assert job_for(*batch("looped"), f"algo={algo}").total_envs <= 32


@pytest.mark.parametrize("id", ["CartPole-v1", "envpool:CartPole-v1", "examples.pucks:Pucks"])
def test_a_seed_decides_a_batch_s_episodes(id):
    if id.startswith("envpool"):
        pytest.importorskip("envpool")
    starts = [env_for("env=gym", f"env.id={id}", num_envs=4, seed=n).start() for n in (0, 0, 1)]
    same, again, other = (start[VECTOR] for start in starts)
    assert np.array_equal(same, again) and len(np.unique([same, other])) == 2 * same.size


def test_envpool_from_a_function_is_seeded_too():
    envpool = pytest.importorskip("envpool")
    run = rl_suite.train(
        [*QUIET, "cluster=single", "algo=ppo", "total_steps=1000"],
        env=lambda num_envs: envpool.make_gymnasium("Pendulum-v1", num_envs=num_envs),
    )
    first, again, other = (rl_suite.evaluate(run, seed=n)["returns"] for n in (1, 1, 2))
    assert first == again and not set(first) & set(other)


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["a3c", "ppo", "impala", "feudal", "dqn"])
@pytest.mark.usually("a3c", "ppo", "dqn")
def test_a_run_counts_no_filler_and_resumes(algo):
    words = (*batch(), f"algo={algo}", "algo.total_envs=6", "network.hidden=[8]")
    run = train(*words, "total_steps=900")
    assert main(["run_dir=run", "total_steps=2400"]) == 0
    episodes = rows_with(run, "episode/return")
    assert len(episodes) == run.status()["episodes"]
    assert 0 <= run.env_steps - sum(row["episode/length"] for row in episodes) <= 2 * 6 * 3
    assert 2 <= run.score <= 12
    if algo == "dqn":
        replay = load_private(run, "learner-0").replay
        step = replay[f"next_observation/{VECTOR}"] - replay[f"observation/{VECTOR}"]
        assert (step[:, :3] == [0, 0, 1]).all() and replay["reward"].max() <= 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "algo=a3c algo.envs_per_update=4 algo.unroll=4 algo.lr=0.02 total_steps=2e4",
        "algo=ppo algo.unroll=16 algo.minibatch_size=64 algo.lr=0.01 total_steps=1e4",
        "algo=td3 env.kwargs.continuous=true algo.tau=0.2 algo.warmup_steps=200 total_steps=2000",
    ],
    ids=lambda words: words.split()[0],
)
def test_filler_and_time_limits_leave_the_value_right(words):
    run = train(*batch("Forever"), *words.split(), "algo.gamma=0.9", "algo.total_envs=8")
    assert rl_suite.load_policy(run).value(np.ones(1, np.float32)) == pytest.approx(10, abs=0.5)


@pytest.mark.slow
def test_a_batch_learns_on_a_cluster_with_a_small_log_and_can_be_filmed():
    run = train("env=gym", "env.id=CartPole-v1", "algo=ppo", "total_steps=1e6", cluster="local")
    assert run.score >= 475 and len(rows_with(run, "episode/return")) > 2000
    assert run.metrics_file.stat().st_size < 100_000
    rl_suite.evaluate(run, episodes=1, video="pole.gif", video_steps=5)
    assert (run.path.parent / "pole.gif").stat().st_size > 1000
