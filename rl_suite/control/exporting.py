"""Writes a stored run's agent for other programs. An earlier export stays until it is whole."""

import importlib.util
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from rl_suite.control.loading import StoredAgent
from rl_suite.deploy.policy import codecs_for
from rl_suite.envs.base import env_class
from rl_suite.errors import Refusal, suggest
from rl_suite.runs.files import replacing
from rl_suite.runs.metrics import Tail
from rl_suite.specs import MASK, MASKED

if TYPE_CHECKING:
    from rl_suite.deploy.export import Exported

FORMATS = ("savedmodel", "onnx")
SCRATCH = ".export-"
OWN_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def export_agent(
    agent: StoredAgent, out: str, format: str | None, action_mask: bool, alone: bool = True
) -> str:
    """Returns code that uses it. With no `format`, a name that ends in .onnx chooses that."""
    format = format or ("onnx" if out.lower().endswith(".onnx") else "savedmodel")
    if format not in FORMATS:
        raise Refusal(f"There is no format {format}. {suggest(format, FORMATS)}")
    if agent.spec.is_game:
        raise Refusal(
            f"{agent.run} plays by a search, which an exported model cannot hold. "
            "Use rl_suite.load_policy, or play --uci for chess."
        )
    if action_mask and MASK not in agent.spec.observation:
        raise Refusal(f"The agent of {agent.run} has no choices that an action mask could forbid.")
    try:
        return (_save_onnx if format == "onnx" else _save_model)(agent, out, action_mask, alone)
    except OSError as error:
        raise Refusal(f"Cannot write {out}: {error.strerror}.") from None


def _save_model(agent: StoredAgent, name: str, action_mask: bool, alone: bool) -> str:
    out = Path(os.path.expanduser(name)).resolve()
    out.mkdir(parents=True, exist_ok=True)
    held = {name for name in os.listdir(out) if not name.startswith(SCRATCH)}
    if others := sorted(held - OWN_FILES if "saved_model.pb" in held else held):
        raise Refusal(f"--out {name} holds {others[0]}. Give a new or empty directory.")
    with tempfile.TemporaryDirectory(dir=out, prefix=SCRATCH) as scratch:
        (exported := _exported(agent, action_mask, alone)).save(Path(scratch, "new"))
        for own in OWN_FILES:
            if (out / own).exists():
                (out / own).rename(Path(scratch, own))
        for path in Path(scratch, "new").iterdir():
            path.rename(out / path.name)
    arguments = ", ".join(["observation", "state", *exported.mask_input])
    return (
        f"model = tf.saved_model.load({name!r})\n"
        f"action, state = model.act({arguments})  # the state is None at an episode's start"
    )


def _save_onnx(agent: StoredAgent, name: str, action_mask: bool, alone: bool) -> str:
    out = Path(os.path.expanduser(name)).resolve()
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise Refusal(f"--out should be a file whose name ends in .onnx, and {name} is not.")
    if not importlib.util.find_spec("tf2onnx"):
        raise Refusal("ONNX needs a converter: pip install 'rl-suite[onnx]'.")
    exported = _exported(agent, action_mask, alone)
    from rl_suite.deploy.onnx_model import convert

    model = convert(exported)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as file:
        file.write(model.SerializeToString())
    inputs = ", ".join(f"{each.name!r}: {each.name}" for each in model.graph.input)
    outputs = ", ".join(each.name for each in model.graph.output)
    return (
        f"session = onnxruntime.InferenceSession({name!r})\n"
        f"[{outputs}] = session.run(None, {{{inputs}}})  # each has a batch axis"
    )


def _exported(agent: StoredAgent, action_mask: bool, alone: bool) -> "Exported":
    codecs, algorithm = codecs_for(agent.env, agent.spec), agent.algorithm(alone)
    from rl_suite.deploy.export import Exported

    needs_mask = MASK in agent.spec.observation and (action_mask or _has_masks(agent))
    return Exported(
        algorithm, codecs and codecs.for_policy(), agent.config.eval.policy == "sample", needs_mask
    )


def _has_masks(agent: StoredAgent) -> bool:
    """Whether training ever saw one, or a few steps show one now."""
    rows = Tail(agent.run.metrics_file).read()
    was_masked = any(row.get("event") == MASKED for row in rows)
    return was_masked or env_class(agent.env).gives_masks(agent.env)
