"""The Python API. Its names are those of `rl_suite` itself, and docs/python.md describes them.

A run stores no code. The `Run` that `train` returns remembers the caller's objects. With a
path instead, `env` and `classes` take again the function and the classes that cannot be imported.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakKeyDictionary

from rl_suite.config.compose import Composer
from rl_suite.config.hydra_settings import check_single_run
from rl_suite.config.keywords import Keywords
from rl_suite.config.plan import plan
from rl_suite.control.callbacks import Callback, Callbacks
from rl_suite.control.exporting import export_agent
from rl_suite.control.judging import GameOptions, judge
from rl_suite.control.loading import StoredAgent
from rl_suite.control.starting import start
from rl_suite.deploy.policy import BoardPolicy, NetworkPolicy, Policy
from rl_suite.deploy.team_policy import TeamPolicy
from rl_suite.errors import Refusal, RunError
from rl_suite.plugins import handover
from rl_suite.runs.directory import Run
from rl_suite.runs.metrics import read_rows

if TYPE_CHECKING:
    import pandas

Place = str | os.PathLike[str]
Choice = Literal["greedy", "sample"] | None

_objects_of: WeakKeyDictionary[Run, dict[str, Any]] = WeakKeyDictionary()


def train(
    overrides: Sequence[str] = (),
    *,
    config_dir: Place | None = None,
    trust: bool = False,
    on_evaluation: Callback | None = None,
    on_metrics: Callback | None = None,
    classes: Sequence[type] = (),
    **keys: Any,
) -> Run:
    """Trains to the end of the budget, as `python -m rl_suite OVERRIDES` does.

    Args:
        overrides: words as on the command line, such as `["env=cartpole", "algo.lr=1e-3"]`.
        config_dir: a folder of your own config files.
        trust: lets a run that someone else stored import code from outside rl_suite.
        on_evaluation: gets each evaluation's row. It stops the run by returning False.
        on_metrics: gets every other row of the metrics, and can stop the run in the same way.
        classes: any of your classes that the config names, and that the calling script lacks.
        keys: top-level keys of the config, with a mapping for nested ones. `env` may also be a
            Gymnasium or PettingZoo id, or a function that makes such an environment, and `algo` or
            `network` a class. `demonstrations` may be a function or a Minari data set.

    Raises:
        Refusal: the config cannot work. Nothing was started.
        RunError: the run failed.
        KeyboardInterrupt: a signal stopped it, with a checkpoint to resume from.
    """
    if isinstance(overrides, str):
        raise Refusal(f"train takes a list of overrides, such as {overrides.split()}.")
    for name, callback in {"on_evaluation": on_evaluation, "on_metrics": on_metrics}.items():
        if not (callback is None or callable(callback)):
            raise Refusal(f"{name} takes a function, not {callback!r}.")
    composer = Composer(os.fspath(config_dir) if config_dir else None, overrides)
    keywords = Keywords(classes)
    overrides = keywords.overrides(overrides, keys, composer)
    objects = _remembered(keys.get("run_dir")) | keywords.objects
    with handover.lending(objects):
        check_single_run(overrides, composer)
        job = plan(overrides, composer, trust)
        _objects_of[job.run] = objects
        callbacks = Callbacks(job.run, on_evaluation, on_metrics)
        ending = start(job, overrides, callbacks.poll)
    if job.is_leader:
        callbacks.deliver()
    if callbacks.error:
        raise callbacks.error
    if ending.exit_status > 128 and (ending.signals or not callbacks.stopped):
        raise KeyboardInterrupt
    if 0 < ending.exit_status <= 128:
        raise RunError(f"{job.run} failed: {job.run.error}")
    return job.run


def evaluate(
    run: Place,
    *,
    episodes: int | None = None,
    video: Place | None = None,
    video_steps: int | None = None,
    paintings: Place | None = None,
    record: Place | None = None,
    rule: Callable[..., Any] | str | None = None,
    opponent: Place | None = None,
    epd: Place | None = None,
    depth: int | None = None,
    movetime: float | None = None,
    nodes: int | None = None,
    opponent_depth: int | None = None,
    opponent_movetime: float | None = None,
    opponent_nodes: int | None = None,
    policy: Choice = None,
    seed: int | None = None,
    step: int | None = None,
    best: bool = False,
    trust: bool = False,
    env: Any = None,
    classes: Sequence[type] = (),
) -> dict[str, Any]:
    """Scores a checkpoint, and returns what `eval --json` prints.

    What is not given follows the run's own `eval` settings.

    Args:
        run: a run directory, `pretrained:NAME`, or the `Run` that `train` returned.
        episodes: how many episodes or games to play.
        video: an .mp4 or .gif file in which to film an episode.
        video_steps: the most steps that the film shows.
        paintings: an .npz file for a painter's canvases and targets.
        record: an .npz file for the episodes, which `demonstrations=` reads.
        rule: a function from an observation to an action, to score on the same episodes.
        opponent: `random` or a run. A board game also takes `material`, `perfect` or a UCI engine.
        epd: a suite of chess positions to score.
        depth: in a board game, the plies that the agent searches.
        movetime: the seconds for which it searches each move.
        nodes: the positions that it searches for each move.
        opponent_depth: the opponent's plies. With no limit of its own, it has the agent's.
        opponent_movetime: the opponent's seconds for each move.
        opponent_nodes: the opponent's positions for each move.
        policy: whether to take the likeliest action, or to sample one.
        seed: seeds the episodes and the sampling.
        step: takes the checkpoint of this step in place of the newest.
        best: takes the checkpoint with the best score in place of the newest.
        trust: lets a run that someone else stored import code from outside rl_suite.
        env: a mapping of `env` keys to change, or the function that made the run's environment.
        classes: any of your classes that the run names, and that the calling script lacks.
    """
    opponent, epd = (os.fspath(each) if each else None for each in (opponent, epd))
    game = {"opponent": opponent, "epd": epd}
    limits: dict[str, Any] = {"depth": depth, "movetime": movetime, "nodes": nodes}
    theirs = (opponent_depth, opponent_movetime, opponent_nodes)
    limits |= {f"opponent_{name}": value for name, value in zip(limits, theirs, strict=True)}
    Run(run).read_config()
    spec = Run(run).read_spec()
    for name, value in () if spec.is_game else (game | limits).items():
        if value is not None and not (spec.agents and name == "opponent"):
            raise Refusal(f"{name} is for board games, and {run} does not play one.")
    evaluation = game | {"episodes": episodes, "video_steps": video_steps}
    which = {"policy": policy, "seed": seed, "step": step, "best": best, "trust": trust}
    with _opened(run, env, classes, depth=depth, evaluation=evaluation, **which) as agent:
        options = GameOptions(episodes, opponent, epd=epd, trust=trust, **limits)
        return judge(agent, video, options, False, paintings, record, rule)


def load_policy(
    run: Place,
    *,
    policy: Choice = None,
    seed: int | None = None,
    step: int | None = None,
    best: bool = False,
    trust: bool = False,
    env: Any = None,
    classes: Sequence[type] = (),
) -> Policy:
    """The agent of a run's newest checkpoint. The arguments are as for `evaluate`."""
    which = {"policy": policy, "seed": seed, "step": step, "best": best, "trust": trust}
    with _opened(run, env, classes, check_spaces=False, **which) as agent:
        if agent.spec.is_game:
            return BoardPolicy(
                agent.player(), agent.config.seed, lambda: agent.algorithm(alone=False)
            )
        kind = TeamPolicy if agent.spec.agents else NetworkPolicy
        return kind(agent.algorithm(alone=False), agent.env, agent.config)


def export(
    run: Place,
    out: Place,
    *,
    format: Literal["savedmodel", "onnx"] | None = None,
    action_mask: bool = False,
    policy: Choice = None,
    step: int | None = None,
    best: bool = False,
    trust: bool = False,
    env: Any = None,
    classes: Sequence[type] = (),
) -> None:
    """Writes a checkpoint's policy as a model that runs without rl_suite.

    The arguments that are not listed here are as for `evaluate`.

    Args:
        out: a SavedModel's directory, or an .onnx file.
        format: by default it follows from `out`.
        action_mask: makes a mask one of the model's inputs, even if the run never saw one.
    """
    which = {"policy": policy, "seed": None, "step": step, "best": best, "trust": trust}
    with _opened(run, env, classes, check_spaces=False, **which) as agent:
        export_agent(agent, os.fspath(out), format, action_mask, alone=False)


def read_metrics(run: Place) -> "pandas.DataFrame":
    """The run's metrics, with a column for each key and NaN in the rows that lack it.

    Rows of steps that were lost and trained again are left out.
    """
    import pandas

    run = Run(run)
    run.read_config()  # refuses what is not a run
    rows = read_rows(run.metrics_file)
    return pandas.DataFrame(rows, columns=None if rows else ["env_steps", "seconds", "attempt"])


def _remembered(run: object) -> dict[str, Any]:
    return _objects_of.get(run, {}) if isinstance(run, Run) else {}


@contextmanager
def _opened(run: Place, env: Any, classes: Sequence[type], **options: Any) -> Iterator[StoredAgent]:
    keywords = Keywords(classes)
    changes = keywords.env_changes(env, Run(run).read_config()["env"])
    with handover.lending(_remembered(run) | keywords.objects):
        yield StoredAgent.load(Run(run), env_changes=changes, **options)
