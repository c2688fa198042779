"""`python -m rl_suite export RUN --out DIR`: a SavedModel that needs only TensorFlow."""

import os
import tempfile
from pathlib import Path

from rl_suite.cli.stored import open_agent, run_parser
from rl_suite.control.loading import StoredAgent
from rl_suite.deploy.policy import codecs_for
from rl_suite.errors import Refusal

SCRATCH = ".export-"
OWN_FILES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def main(arguments: list[str]) -> int:
    parser = run_parser("export", "Writes a checkpoint's policy as a TensorFlow SavedModel.")
    parser.add_argument("--out", required=True, metavar="DIR", help="new, empty or an old export")
    options = parser.parse_intermixed_args(arguments)
    agent = open_agent(options, check_spaces=False)
    if agent.spec.is_game:
        raise Refusal(
            f"{agent.run} plays by a search, which a SavedModel cannot hold. "
            "Use rl_suite.load_policy, or play --uci for chess."
        )
    out = Path(os.path.expanduser(options.out)).resolve()
    try:
        out.mkdir(parents=True, exist_ok=True)
        held = {name for name in os.listdir(out) if not name.startswith(SCRATCH)}
        if others := sorted(held - OWN_FILES if "saved_model.pb" in held else held):
            raise Refusal(f"--out {options.out} holds {others[0]}. Give a new or empty directory.")
        with tempfile.TemporaryDirectory(dir=out, prefix=SCRATCH) as scratch:
            _save(agent, Path(scratch, "new"))
            for name in OWN_FILES:  # an earlier export stays until this one is whole
                if (out / name).exists():
                    (out / name).rename(Path(scratch, name))
            for path in Path(scratch, "new").iterdir():
                path.rename(out / path.name)
    except OSError as error:
        raise Refusal(f"Cannot write {options.out}: {error.strerror}.") from None
    step, policy = agent.checkpoint.header.env_steps, agent.config.eval.policy
    print(
        f"Saved the {policy} policy of step {step:,}. Use it with:\n"
        f"  model = tf.saved_model.load({options.out!r})\n"
        "  action, state = model.act(observation, state)  # None at an episode's start"
    )
    return 0


def _save(agent: StoredAgent, folder: Path) -> None:
    codecs, algorithm = codecs_for(agent.env, agent.spec), agent.algorithm()
    from rl_suite.deploy.export import Exported

    Exported(algorithm, codecs, agent.config.eval.policy == "sample").save(folder)
