"""What a policy's inputs and outputs meant in training holds wherever it goes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from changing_probes import OneDoor, Tap, normalized
from gymnasium import spaces
from harness import QUIET, env_for, job_for, refusal, rows_with, train

import rl_suite
from rl_suite.cli.main import main
from rl_suite.deploy import graph_codecs
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.specs import Agents, EnvSpec

BRIEF = ("algo=ppo", "algo.total_envs=2", "algo.unroll=32", "total_steps=64", "eval.policy=greedy")
DRY = "dry_run=true"
SEEN = Tap().observe()


def changing(name, **kwargs):
    given = (f"env.kwargs.{key}={value}" for key, value in kwargs.items())
    return ["env=gym", f"env.id=changing_probes:{name}-v0", *given]


def onnx_of(run, **options):
    rl_suite.export(run, "policy.onnx", **options)
    return onnxruntime.InferenceSession("policy.onnx")


@pytest.fixture(scope="module")
def tap(tmp_path_factory):
    """Its greedy action is near 3, and depends on the order of what it sees."""
    place = tmp_path_factory.mktemp("tap") / "run"
    raw = ("algo.normalize_observations=false", "algo.lr=1e-3")
    return train(*changing("Tap", low=2, high=4), *BRIEF, *raw, run_dir=place)


def test_actions_keep_their_size_under_other_bounds_and_another_order_of_keys(tap, caplog):
    changed = {"kwargs": {"low": -50, "high": 10, "keys": "ba"}}
    same = pytest.approx(tap.score, abs=1e-5)
    assert 2 < tap.score < 4
    assert rl_suite.evaluate(tap, env=changed)["mean_return"] == same
    assert "within [2, 4], and the bounds are now [-50, 10]" in caplog.text
    assert rl_suite.load_policy(tap, env=changed).act(SEEN)[0][0][0] == same
    fed = {f"observation_{key}": np.array([part]) for key, part in SEEN.items()}
    assert onnx_of(tap, env=changed).run(None, fed)[0].item() == same
    assert rl_suite.evaluate(tap, env={"kwargs": {"high": 2.25}})["mean_return"] == 2.25


def test_fine_tuning_and_its_evaluations_start_from_the_same_actions(tap):
    wider = changing("Tap", low=-50, high=50, keys="ba")
    run = train(*wider, *BRIEF, "algo.lr=1e-12", f"init_from={tap}", "eval.env.kwargs.high=99")
    assert run.score == pytest.approx(tap.score, abs=1e-5)
    assert all(2 <= row["episode/return"] <= 4 for row in rows_with(run, "episode/return"))
    assert rl_suite.load_policy(run).act(SEEN)[0][0][0] == pytest.approx(tap.score, abs=1e-5)


def test_a_resume_keeps_the_bounds_after_the_code_has_changed(tap, monkeypatch):
    shutil.copytree(tap, "run")
    make = Tap.__init__
    monkeypatch.setattr(Tap, "__init__", lambda self, **_: make(self, 0, 90))
    assert job_for("run_dir=run").spec == tap.read_spec()

    stored = json.loads(Path("run/spaces.json").read_text())
    del stored["meaning"]
    Path("run/spaces.json").write_text(json.dumps(stored))
    assert job_for("run_dir=run").spec.meaning.high == (90,)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"first": -1}, "action['1'] as a choice from 0 to 1, where there is now action['1'] as a"),
        ({"seen_first": 1}, "now observation['gear'] as a choice from 1 to 2"),
        ({"keys": "cb"}, "observation['a'] as numbers [1], where there is now observation['c']"),
        ({"top": 9}, "as bytes [1], where there is now observation['b'] as numbers [1]"),
        ({"low": 5, "high": 6}, "within [2, 4], where one now acts within [5, 6]"),
    ],
)
def test_a_change_that_cannot_be_undone_is_named(tap, change, words, capsys):
    keys = [f"env.kwargs.{key}={value}" for key, value in change.items()]
    own = changing("Tap", **{"low": 2, "high": 4} | change)
    assert words in refusal(capsys, "eval", str(tap), *keys)
    assert words in refusal(capsys, "export", str(tap), "--out=model", *keys)
    assert words in refusal(capsys, DRY, *own, "algo=ppo", f"init_from={tap}")
    evaluated = (f"eval.{key}" for key in keys)
    assert words in refusal(capsys, DRY, *changing("Tap", low=2, high=4), *evaluated)


def test_another_order_of_actions_or_of_agents_is_refused():
    def spec(keys, agents):
        actions = ActionCodec(spaces.Dict([(key, spaces.Box(0, 1)) for key in keys]), True)
        return Codecs(ObservationCodec(spaces.Box(0, 1)), actions).spec(Agents(agents, False, 0))

    trained = spec("xy", ("a", "b"))
    assert EnvSpec.from_dict(json.loads(json.dumps(trained.to_dict()))) == trained
    assert "knows action['x']" in trained.mismatch(trained.carried_to(spec("yx", ("a", "b"))))
    assert "in the order" in trained.mismatch(spec("xy", ("b", "a")))
    assert not replace(trained, meaning=None).mismatch(spec("yx", ("a", "b")))


def test_another_order_of_starcraft_s_layers_is_refused(capsys):
    layers = ("env.screen_layers=[selected,creep]", "eval.env.screen_layers=[creep,selected]")
    assert "now screen as creep, selected" in refusal(capsys, DRY, "env=sc2_sim", *layers)


def test_a_value_is_in_the_units_of_training_whatever_evaluation_scales(tap):
    scaled = rl_suite.load_policy(tap, env={"reward_scale": 10})
    assert scaled.value(SEEN) == rl_suite.load_policy(tap).value(SEEN) != 0


def test_a_mask_in_the_observation_is_heeded_in_training_and_after_it():
    run = train(*changing("OneDoor"), *BRIEF)
    assert {row["episode/return"] for row in rows_with(run, "episode/return")} == {0}
    assert run.read_spec().observation["vector"].shape == (5,)
    seen = {"action_mask": np.eye(4, dtype=np.int8), "light": np.ones((4, 1), "f")}
    assert rl_suite.load_policy(run).act(seen)[0].tolist() == [0, 1, 2, 3]
    session, fed = onnx_of(run), {f"observation_{key}": part for key, part in seen.items()}
    assert session.run(None, fed)[0].tolist() == [0, 1, 2, 3]
    (none,) = session.run(None, {name: part[:0] for name, part in fed.items()})
    assert (none.shape, none.dtype) == ((0,), np.int64)


FLAGS = spaces.MultiBinary


@pytest.mark.parametrize(
    ("space", "mask", "expected"),
    [
        (spaces.Box(0, 1, (4,)), [0.0, 1.0, 1.0, 0.0], [0, 1, 1, 0]),
        (FLAGS([2, 4]), [[1, 1, 1, 1], [1, 0, 0, 1]], [1, 0, 0, 1]),
        (spaces.Dict(b=FLAGS(2)), {"b": [0, 1]}, [1, 1, 0, 1]),
        (spaces.Tuple([FLAGS(2), FLAGS(2)]), ([1, 0], [0, 1]), [1, 0, 0, 1]),
        (FLAGS(3), None, None),
        (spaces.Box(-np.inf, 0, (4,)), None, None),
    ],
)
def test_such_a_mask_may_be_flat_nested_or_stacked(space, mask, expected):
    actions = ActionCodec(spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(2)), True)
    codecs = Codecs(ObservationCodec(spaces.Dict(action_mask=space)), actions)
    assert bool(codecs.mask_parts) == bool(expected)
    if expected:
        assert codecs.observed_masks([{"action_mask": mask}]).tolist() == [expected]
        found = graph_codecs.observed_mask(codecs, {"action_mask": mask})
        assert found.numpy().tolist() == expected


def test_a_mask_that_a_wrapper_hides_gets_a_warning(caplog):
    env_for(*changing("OneDoor"))
    assert not caplog.text
    env_for(*changing("OneDoor"), "env.wrappers=[gymnasium.wrappers.FlattenObservation]")
    assert "action_mask forbids nothing" in caplog.text


def test_both_exports_take_a_mask_that_only_training_saw():
    run = train(*changing("LateMask"), *BRIEF)
    fed = {"observation": np.ones((2, 1), "f"), "action_mask": np.eye(2, dtype=bool)}
    assert onnx_of(run).run(None, fed)[0].tolist() == [0, 1]
    rl_suite.export(run, "model")
    model = tf.saved_model.load("model")
    served = model.signatures["serving_default"](**fed, state=tf.zeros([2, 1]))
    assert served["action"].numpy().tolist() == [0, 1]


NORMALIZE = "env.wrappers=[gymnasium.wrappers.NormalizeObservation]"


def test_wrappers_that_learn_are_refused_however_they_come(capsys):
    assert "algo.normalize_observations=true" in refusal(capsys, DRY, "env=cartpole", NORMALIZE)
    assert "algo.normalize_returns=true" in refusal(capsys, DRY, *changing("Normalized"))
    assert "without NormalizeObservation" in refusal(
        capsys, DRY, "env=cartpole", f"eval.{NORMALIZE}"
    )
    with pytest.raises(rl_suite.Refusal, match=r"algo\.normalize_returns=true"):
        rl_suite.train(env=lambda: gymnasium.Wrapper(normalized()), dry_run=True)

    def frozen():
        (env := normalized()).update_running_mean = False
        return env

    rl_suite.train(env=frozen, cluster="single", dry_run=True)


def test_a_stored_run_with_such_a_wrapper_still_opens(monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("rl_suite.envs.gym.learning_wrappers", lambda env: [])
        run = train("env=cartpole", NORMALIZE, *BRIEF)
    run.write_config(run.read_config(), replace(run.read_spec(), meaning=None))
    assert rl_suite.evaluate(run)["mean_return"] == run.score
    assert job_for("run_dir=run").spec.meaning.learning_wrappers == ("NormalizeObservation",)


def test_commands_import_a_run_s_class_again_if_it_is_trusted(capsys, monkeypatch):
    rl_suite.train([*QUIET, *BRIEF], env=OneDoor, cluster="single", run_dir="run")
    assert main(["eval", "run"]) == 0
    assert job_for("run_dir=run").config.env.made_by == "changing_probes:OneDoor"
    rl_suite.train(env=lambda: OneDoor(), run_dir="run", dry_run=True)
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("another user").absolute()))
    assert "would import changing_probes:OneDoor" in refusal(capsys, "eval", "run")
    assert main(["eval", "run", "--trust"]) == 0


def test_a_caller_s_gpus_give_memory_only_as_it_is_needed(tap, monkeypatch):
    free, limited = (Mock(device_type="GPU") for _ in range(2))
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [free, limited])
    monkeypatch.setattr(tf.config, "get_logical_device_configuration", {limited: [1]}.get)
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", grow := Mock())
    rl_suite.load_policy(tap)
    grow.assert_called_once_with(free, True)
