"""`python -m rl_suite export RUN --out PATH`: a model that works without the suite."""

import textwrap

from rl_suite.cli.stored import open_agent, run_parser
from rl_suite.control.exporting import FORMATS, export_agent


def main(arguments: list[str]) -> int:
    parser = run_parser("export", "Writes a checkpoint's policy as a SavedModel or an ONNX file.")
    add = parser.add_argument
    add("--out", required=True, metavar="PATH", help="a SavedModel's directory, or FILE.onnx")
    add("--format", choices=FORMATS, help="by default it follows from --out")
    add("--action-mask", action="store_true", help="take a mask, even if the run saw none")
    options = parser.parse_intermixed_args(arguments)
    agent = open_agent(options, check_spaces=False)
    usage = export_agent(agent, options.out, options.format, options.action_mask)
    step, policy = agent.checkpoint.header.env_steps, agent.config.eval.policy
    print(f"Saved the {policy} policy of step {step:,}. Use it with:")
    print(textwrap.indent(usage, "  "))
    return 0
