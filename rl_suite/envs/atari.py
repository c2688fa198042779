"""Atari games on ALE's native vector emulator, which also skips, shrinks and stacks frames."""

import re
from typing import Any

import ale_py
import numpy as np
from ale_py.roms import get_all_rom_ids
from ale_py.vector_env import AtariVectorEnv
from gymnasium import spaces

from rl_suite.envs.base import RawStep, VectorEnv
from rl_suite.envs.codecs import Codecs
from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.envs import AtariSettings, EnvSettings
from rl_suite.specs import Arrays, ArraySpec, Discrete, EnvSpec

MAX_FRAMES = 108_000
"""The customary limit of 30 minutes of play."""

MULTIPLAYER_ONLY = {"combat", "joust", "maze_craze", "warlords"}
"""ROMs that ship with ALE but make it exit the process."""


class Atari(VectorEnv):
    settings: AtariSettings

    def __init__(
        self, settings: AtariSettings, seeds: np.ndarray, threads: int, step_cap: int | None
    ) -> None:
        super().__init__(settings, seeds, threads, step_cap)
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._seeds, side = seeds, settings.frame_size
        self.frames_per_second = 60 / settings.frame_skip
        self._emulator = self._open(
            num_threads=min(threads, self.num_envs),
            img_height=side,
            img_width=side,
            stack_num=settings.frame_stack,
        )
        self._twin: AtariVectorEnv | None = None
        frames_spec = ArraySpec((side, side, settings.frame_stack), "uint8")
        choices = Discrete((len(self._emulator.ale.get_action_set()),))
        self.spec = EnvSpec({"image": frames_spec}, {"discrete": choices})
        self.info: Arrays = {}
        """The emulator's latest `lives`, `frame_number` and `episode_frame_number`."""

    def _open(self, **frames: Any) -> AtariVectorEnv:
        settings = self.settings
        steps = settings.max_episode_steps
        limit = steps * settings.frame_skip if steps else MAX_FRAMES
        return AtariVectorEnv(
            find_rom(settings.game),
            self.num_envs,
            frameskip=settings.frame_skip,
            noop_max=settings.noop_max,
            repeat_action_probability=settings.sticky,
            full_action_space=settings.full_action_space,
            max_num_frames_per_episode=min(limit, 2**31 - 1),
            autoreset_mode="SameStep",
            reward_clipping=False,
            # ALE's own handling of lives restarts the whole game at the first death.
            episodic_life=False,
            life_loss_info=False,
            **frames,
        )

    @classmethod
    def codecs(cls, settings: EnvSettings) -> Codecs:
        """Frames come stacked first, as from ALE's and Gymnasium's own preprocessing."""
        assert isinstance(settings, AtariSettings)
        shape = (settings.frame_stack, settings.frame_size, settings.frame_size)
        choices = cls.describe(settings).action["discrete"]
        assert isinstance(choices, Discrete)
        return Codecs(
            ObservationCodec(spaces.Box(0, 255, shape, np.uint8)),
            ActionCodec(spaces.Discrete(choices.sizes[0]), rescale=False),
        )

    def prepare_to_draw(self) -> None:
        """The emulator cannot draw, so a twin with the same seeds plays along in full colour."""
        whole = {"img_height": 210, "img_width": 160, "stack_num": 1, "grayscale": False}
        self._twin = self._open(num_threads=1, **whole)
        self._screens, _ = self._twin.reset(seed=self._seeds)

    def draw(self, observation: Arrays) -> np.ndarray:
        return self._screens[0, 0].repeat(2, axis=0).repeat(2, axis=1)

    def start(self) -> Arrays:
        frames, self.info = self._emulator.reset(seed=self._seeds)
        return {"image": _channels_last(frames)}

    def advance(self, action: Arrays) -> RawStep:
        before = self.info
        frames, reward, terminated, truncated, self.info = self._emulator.step(
            action["discrete"][:, 0]
        )
        if self._twin:
            self._screens, *_ = self._twin.step(action["discrete"][:, 0])
        ended = terminated | truncated
        image = last_image = _channels_last(frames)
        if ended.any():
            last_image = image.copy()
            last_image[ended] = _channels_last(self.info["final_obs"][ended])
        if self.settings.life_ends_return:
            terminated = terminated | (~ended & (self.info["lives"] < before["lives"]))
        return RawStep(
            observation={"image": image},
            last_observation={"image": last_image},
            reward=reward,
            terminated=terminated,
            truncated=truncated,
            first=ended,
            # Once a game ends `info` describes the next one, so this is the step before its last.
            final_info={
                int(index): {key: values[index] for key, values in before.items()}
                for index in np.flatnonzero(ended)
            },
        )

    def close(self) -> None:
        self._emulator.close()


def plain_name(game: str) -> str:
    return re.sub(r"^ale/|(noframeskip)?-v\d+$|[\W_]", "", game.lower())


def find_rom(game: str) -> str:
    """The ROM that `ms_pacman`, `MsPacman` or `ALE/MsPacman-v5` means."""
    roms = {plain_name(rom): rom for rom in get_all_rom_ids() if rom not in MULTIPLAYER_ONLY}
    plain = plain_name(game)
    if plain not in roms:
        raise Refusal(f"ALE has no one-player game {game!r}. {suggest(plain, roms.values())}")
    return roms[plain]


def _channels_last(frames: np.ndarray) -> np.ndarray:
    # Frame by frame is several times faster than copying a transposed view.
    count, stack, height, width = frames.shape
    image = np.empty((count, height, width, stack), np.uint8)
    for index in range(stack):
        image[..., index] = frames[:, index]
    return image
