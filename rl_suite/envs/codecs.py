"""Both translations of one environment, and what only the two together can tell."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_suite.envs.spaces import ActionCodec, ObservationCodec, Path, at, explained, leaves_of
from rl_suite.specs import MASK, Agents, ArraySpec, EnvSpec, Meaning


class Codecs:
    def __init__(self, observations: ObservationCodec, actions: ActionCodec) -> None:
        self.observations, self.actions = observations, actions
        self.mask_parts = _mask_parts(observations.space, actions)
        """Where an observation holds a mask: each run of flags, as a path or None, and a count."""

    def spec(self, agents: Agents | None = None, learning: Sequence[str] = ()) -> EnvSpec:
        """`learning` names the wrappers that learn."""
        actions, observation = self.actions, dict(self.observations.spec)
        if actions.num_logits:
            observation[MASK] = ArraySpec((actions.num_logits,), "bool")
        meaning = Meaning(
            explained(self.observations.space, "observation"),
            explained(actions.space, "action"),
            tuple(actions.low.tolist()),
            tuple(actions.high.tolist()),
            tuple(learning),
        )
        return EnvSpec(observation, actions.spec, agents, meaning, self.observations.hidden)

    def for_policy(self) -> "Codecs":
        return Codecs(self.observations.for_policy(), self.actions)

    def serve(self, trained: EnvSpec) -> None:
        """From now on, numbers mean what they did to the agent that was trained so."""
        meaning = self.spec().as_seen_by(trained).meaning
        assert meaning
        self.observations.arrange(meaning.observation)
        self.actions.keep_within(np.array(meaning.low), np.array(meaning.high))

    def observed_masks(self, observations: Sequence[Any]) -> np.ndarray:
        """[environments, logits], which forbid nothing if there are no `mask_parts`."""
        return self._masks(lambda path: [at(one, path) for one in observations], len(observations))

    def observed_batch_masks(self, batch: Any, count: int) -> np.ndarray:
        return self._masks(lambda path: at(batch, path), count)

    def _masks(self, values: Callable[[Path], Any], count: int) -> np.ndarray:
        columns = []
        for path, size in self.mask_parts or [(None, self.actions.num_logits)]:
            flags = values(path) if path else np.ones((count, size))
            columns.append(np.reshape(flags, (count, -1 if size else 0))[:, -size:] > 0)
        return np.hstack(columns)


def _mask_parts(space: spaces.Space, actions: ActionCodec) -> list[tuple[Path | None, int]]:
    """The mask is flat, or nested as the actions are. Of a stack of frames, the last counts."""
    if not (isinstance(space, spaces.Dict) and MASK in space.spaces and actions.num_logits):
        return []
    leaves = dict(leaves_of(space[MASK], "observation"))
    sizes: dict[Path, int] = {(): actions.num_logits} if () in leaves else actions.logits_by_path()
    if not leaves.keys() <= sizes.keys():  # a Tuple may have a mask for each of MultiDiscrete's
        sizes = {path: math.prod(leaf.shape) for path, leaf in leaves.items()}
        if not isinstance(space[MASK], spaces.Tuple) or sum(sizes.values()) != actions.num_logits:
            return []
    if not all(sizes[path] in _counts_of_flags(leaf) for path, leaf in leaves.items()):
        return []
    return [((MASK, *path) if path in leaves else None, size) for path, size in sizes.items()]


def _counts_of_flags(leaf: Any) -> Iterator[int]:
    if isinstance(leaf, spaces.Box) and leaf.high.max() <= 0:  # to be added to logits
        return
    yield math.prod(leaf.shape)
    if len(leaf.shape) > 1:
        yield math.prod(leaf.shape[1:])
