"""Scores a plain function as a report's runs were scored, so that it counts as a method."""

from collections.abc import Sequence
from statistics import fmean

from rl_suite.control.loading import StoredAgent
from rl_suite.control.rules import Rule, function_named
from rl_suite.errors import Refusal
from rl_suite.report.grouping import RULE, Group, shown
from rl_suite.report.records import Record
from rl_suite.runs.directory import Run
from rl_suite.runtime.evaluation.episodes import play_episodes


def rule_groups(rule: str, trust: bool, groups: Sequence[Group]) -> tuple[list[Group], list[str]]:
    """A group for each task that it can play, with a record for each seed, and why not others."""
    name, found, notes = function_named(rule)[0], [], []
    for task in dict.fromkeys(group.task for group in groups):
        finished = (r for g in groups if g.task == task for r in g.records if r.final is not None)
        by_seed = {shown(record.settings.get("seed")): record for record in finished}
        try:
            records = [_scored(rule, record, trust) for record in by_seed.values()]
            found += [Group(task, f"{name} (rule)", records, RULE)] * bool(records)
        except Refusal as refusal:
            notes.append(f"The rule cannot play {task}. {refusal}")
    if not found:
        raise Refusal(" ".join(notes) or "No run is finished, so the rule has no episodes to play.")
    return found, notes


def _scored(rule: str, like: Record, trust: bool) -> Record:
    run = Run(like.name)
    agent = StoredAgent.load(run, policy=None, seed=None, step=None, best=False, trust=trust)
    player, config = Rule(rule, agent.env, agent.spec), agent.config
    episodes = play_episodes(player, agent.env, config.eval, config.seed)
    score = fmean(episode.score for episode in episodes)
    return Record(f"{player.name} beside {run}", "finished", None, like.settings, final=score)
