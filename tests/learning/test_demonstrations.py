"""Rules, demonstrations and what only a critic sees."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tensorflow as tf
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from harness import QUIET, agent_for, final_values, probe, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.control.rules import paired_difference
from rl_suite.envs.decoding import decode_observations
from rl_suite.envs.spaces import ObservationCodec
from rl_suite.runs.archives import read_archive
from rl_suite.specs import VECTOR, Episode

ROOT = Path(__file__).parents[2]
MARKET = ("env=gym", "env.id=teaching_tasks:Market-v0", "env.critic_only=[mood]")
SMALL = ("network.hidden=[16]", "eval.at_start=true", "eval.episodes=20")


@pytest.fixture(autouse=True)
def tasks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


@pytest.fixture
def briefly(monkeypatch):
    """The probes need little cloning."""
    monkeypatch.setattr("rl_suite.algorithms.cloning.PHASES", 4)
    monkeypatch.setattr("rl_suite.training.demonstrated.PRETRAINING_ROUNDS", 5)


def follow(observation):
    return int(observation[0] > 0)


def copy(observation):
    return observation


def test_decoding_undoes_encoding():
    parts = {
        "camera": spaces.Box(0, 255, (3, 16, 20), np.uint8),
        "stack": spaces.Box(0, 255, (2, 16, 16, 3), np.uint8),
        "pair": spaces.Tuple(
            [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([[2, 3], [4, 2]])]
        ),
        "a secret": spaces.Box(-1, 1, (2, 2)),
        "bytes": spaces.Box(0, 255, (3,), np.uint8),
        "flags": spaces.MultiBinary(3),
    }
    codec = ObservationCodec(spaces.Dict(parts, seed=0), critic_only=["a secret"])
    given = batch_space(codec.space, 5).sample()
    encoded = codec.encode_batch(given, 5)
    np.testing.assert_equal(decode_observations(codec, encoded), given)
    assert np.array_equal(encoded[VECTOR][:, -4:], given["a secret"].reshape(5, 4))


def test_episodes_are_paired_by_their_environment():
    own = [Episode(n, score, 1) for n, score in ((1, 102), (0, 2), (2, -48))]
    theirs = [Episode(n, score, 1) for n, score in ((2, -50), (0, 0), (1, 100))]
    assert set(paired_difference(own, theirs).values()) == {2}


def test_the_interval_of_a_lead_holds_the_truth_19_times_in_20():
    rng, none = np.random.default_rng(0), [Episode(n, 0, 1) for n in range(6)]
    found = [
        paired_difference([Episode(n, rng.normal(), 1) for n in range(6)], none)
        for _ in range(2000)
    ]
    held = np.mean([each["difference_low"] < 0 < each["difference_high"] for each in found])
    assert held == pytest.approx(0.95, abs=0.02)


def test_a_rule_plays_a_run_s_own_episodes_and_joins_its_report(capsys):
    run = train("env=cartpole", "total_steps=500", "eval.episodes=6")
    policy = rl_suite.load_policy(run)
    found = rl_suite.evaluate(run, rule=lambda seen: policy.act(seen)[0])
    assert found["rule"]["returns"] == found["returns"] and found["rule"]["difference"] == 0
    capsys.readouterr()
    assert main(["eval", "run", "--rule", f"{__name__}:follow", "--json"]) == 0
    rule = json.loads(capsys.readouterr().out)["rule"]
    assert rule["difference"] == pytest.approx(run.score - rule["mean_return"])
    assert main(["report", "run", "--rule", f"{__name__}:follow"]) == 0
    assert f"follow (rule),1,0,{rule['mean_return']}" in Path("report-scores.csv").read_text()
    assert "gave array(" in refusal(capsys, "eval", "run", "--rule", f"{__name__}:copy")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "task", "rule", "least"),
    [
        ("ppo", "Bandit", "follow", 1),
        ("a3c", "Target", "copy", -0.01),
        ("impala", "Bandit", "follow", 1),
        ("dqn", "Bandit", "follow", 1),
        ("sac", "Target", "copy", -0.02),
        ("td3", "Target", "copy", -0.02),
    ],
)
@pytest.mark.usually("ppo", "a3c", "dqn", "sac")
def test_an_agent_starts_as_good_as_its_rule_and_is_taught_once(algo, task, rule, least, briefly):
    run = train(
        *probe(task), *SMALL, f"algo={algo}", f"demonstrations={__name__}:{rule}", "total_steps=400"
    )
    assert rows_with(run, "eval/return")[0]["env_steps"] == 0
    assert min(row["eval/return"] for row in rows_with(run, "eval/return")) >= least
    updates, shown = (
        final_values(run)["agent"]["updates"],
        run.demonstrations_file.stat().st_mtime_ns,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(f"{__name__}.{rule}")
        assert main(["run_dir=run", f"total_steps={run.env_steps + 100}"]) == 0
    assert 0 < final_values(run)["agent"]["updates"] - updates < 200
    assert run.demonstrations_file.stat().st_mtime_ns == shown


@pytest.mark.slow
def test_a_memory_is_cloned_from_a_file_and_passed_on_by_a_run_on_a_cluster(briefly):
    env, rows = gymnasium.make("probes:Memory-v0"), []
    for seed in range(60):
        seen, ended = env.reset(seed=seed)[0], False
        while not ended:
            action, before = int(env.unwrapped.cue > 0), seen
            seen, reward, ended, *_ = env.step(action)
            rows.append((before, action, reward, ended, False))
    names = ("observations", "actions", "rewards", "terminations", "truncations")
    np.savez("log.npz", **dict(zip(names, zip(*rows, strict=True), strict=True)))
    words = (*probe("Memory"), *SMALL, "network.lstm=8", "algo=ppo", "total_steps=500")
    first = train(*words, "demonstrations=log.npz")
    second = train(*words, "demonstrations=run", run_dir="second", cluster="local")
    assert [rows_with(run, "eval/return")[0]["eval/return"] for run in (first, second)] == [1, 1]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Of a task with a dictionary, masks and mixed actions."""
    folder = tmp_path_factory.mktemp("recorded")
    run = train(*probe("Mixed"), "algo=ppo", "total_steps=100", run_dir=folder / "run")
    found = rl_suite.evaluate(run, episodes=3, record=folder / "log.npz")
    with np.load(folder / "log.npz") as file:
        return dict(file), found


def test_a_record_comes_back_as_the_steps_that_were_played(recorded, monkeypatch):
    fields, found = recorded
    assert fields["rewards"].sum() == pytest.approx(sum(found["returns"]))
    np.savez("log.npz", **fields)
    monkeypatch.setattr("rl_suite.algorithms.cloning.PHASES", 1)
    run = train(*probe("Mixed"), "algo=ppo", "total_steps=10", "demonstrations=log.npz")
    steps = read_archive(run.demonstrations_file)[1]
    assert (steps["terminated"] | steps["truncated"]).sum() == 3
    assert np.array_equal(steps["reward"], fields["rewards"])


LOG = {
    "observations": np.zeros((5, 4)),
    "actions": np.ones(5, int),
    "rewards": np.ones(5),
    "terminations": np.array([0, 1, 0, 0, 1]),
    "truncations": np.zeros(5, bool),
}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"actions": [0, 1, 0, 2, 1]}, "episode 1, step 1: actions has 2"),
        ({"actions": [0, 0.5, 0, 1, 1]}, "episode 0, step 1: actions has 0.5"),
        ({"rewards": [1, 1, np.nan, 1, 1]}, "episode 1, step 0: rewards has nan"),
        (
            {"action_masks": [[1, 1]] * 4 + [[1, 0]]},
            "episode 1, step 2: actions has 1, which is forb",
        ),
        ({"observations": np.zeros((6, 4))}, "observations has the shape (6, 4)"),
        ({"observations": np.array([{}] * 5)}, "Python objects"),
        ({"reward": np.ones(5)}, "the field reward, which has no use"),
        ({"truncations": None}, "lacks the field truncations"),
    ],
)
def test_data_that_does_not_fit_is_refused_with_its_place(change, words, capsys):
    np.savez("log.npz", **{k: x for k, x in (LOG | change).items() if x is not None})
    assert words in refusal(capsys, "env=cartpole", "demonstrations=log.npz", "run_dir=run")
    assert not Path("run").exists()


@pytest.mark.parametrize("way", ["id", "folder", "object"])
def test_minari_s_data_sets_are_read(way, monkeypatch, capsys):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    ends = {"terminations": [False, True], "truncations": [False, False], "infos": {}}
    seen = np.zeros((3, 4), np.float32)
    episode = minari.data_collector.EpisodeBuffer(
        None, None, None, seen, [0, 1], [1.0, 2.0], **ends
    )
    with pytest.warns(UserWarning):
        dataset = minari.create_dataset_from_buffers("poles/own-v0", [episode] * 2, "CartPole-v1")
    given = {"id": "poles/own-v0", "folder": "sets/poles/own-v0", "object": dataset}[way]
    rl_suite.train([*QUIET, "env=cartpole", "dry_run=true"], demonstrations=given)
    assert "2 episodes of 4 steps in all, with a mean return of 3.00" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("env=cartpole demonstrations=absent", "is no run, .npz file"),
        ("env=cartpole demonstrations=absent.npz", "No such file"),
        ("env=cartpole algo=feudal demonstrations=a.npz", "not feudal"),
        ("env=sc2_sim demonstrations=a.npz", "needs Atari or a Gymnasium"),
        ("env=cartpole env.critic_only=[mood]", "this one has none"),
        (f"{' '.join(MARKET[:2])} env.critic_only=[mood,customer]", "nothing to see"),
        (f"{' '.join(MARKET)} network.separate_value=false", "the policy would see it"),
    ],
)
def test_what_cannot_work_is_refused(words, cause, capsys):
    assert cause in refusal(capsys, *words.split())


@pytest.mark.parametrize("algo", ["ppo", "ppo network.lstm=4", "sac", "td3"])
def test_only_the_critic_can_use_what_is_for_it(algo):
    agent, rng = (
        agent_for(*MARKET, "network.hidden=[8]", *f"algo={algo}".split()),
        np.random.default_rng(0),
    )
    for weights in agent.weights.values():
        weights.load(rng.normal(0, 0.3, weights.size).astype(np.float32))
    seen = {VECTOR: np.float32([[1, 2, 3, 4, 0, 0, 0, 0], [1, 2, 3, 4, 1, -2, 3, 4], [0] * 8])}
    step = np.ones(3, bool), agent.initial_state(3)
    same, alike, other = agent.act(seen, *step, None)[0]["continuous"]
    assert same == pytest.approx(alike, abs=1e-6) and same != other
    assert len({*agent.assess(seen, *map(tf.constant, step), None)["value"].numpy()}) == 3


@pytest.mark.slow
def test_a_policy_and_its_export_do_not_ask_for_what_is_the_critic_s():
    run = train(*MARKET, "algo=ppo", "total_steps=100")
    policy, seen = rl_suite.load_policy(run), {"customer": np.float32([1, 0, 0, 0])}
    rl_suite.export(run, "model")
    model = tf.saved_model.load("model")
    assert model.act(seen)[0].numpy() == pytest.approx(policy.act(seen)[0], abs=1e-6)
    assert np.isfinite(policy.value(seen | {"mood": np.ones(4)}))
    with pytest.raises(ValueError, match="mood"):
        policy.value(seen)
