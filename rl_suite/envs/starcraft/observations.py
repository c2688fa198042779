"""The observation space: feature layers as pysc2 names them, turned into planes for a network."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rl_suite.envs.starcraft.functions import ARGUMENT_NAMES, USES
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.starcraft import StarCraftSettings
from rl_suite.specs import MASK, VECTOR, Arrays, ArraySpec

SELF, NEUTRAL, ENEMY = 1, 3, 4
"""Classes of `player_relative`."""

PLAYER_FIELDS = (
    "player_id",
    "minerals",
    "vespene",
    "food_used",
    "food_cap",
    "food_army",
    "food_workers",
    "idle_worker_count",
    "army_count",
    "warp_gate_count",
    "larva_count",
)
MAX_SUPPLY = 200
MAX_ONE_HOT = 32

CATEGORICAL = {
    "visibility_map": 4,
    "player_id": 17,
    "player_relative": 5,
    "unit_type": 1962,
    "effects": 16,
    "buffs": 290,
    **dict.fromkeys(("creep", "power", "selected", "hallucinations", "cloaked", "blip"), 2),
    **dict.fromkeys(("active", "pathable", "buildable", "placeholder", "camera", "alerts"), 2),
}
SCALAR = {
    "unit_hit_points": 1600,
    "unit_energy": 1000,
    "unit_shields": 1000,
    "unit_density": 16,
    **dict.fromkeys(("unit_hit_points_ratio", "unit_energy_ratio", "unit_shields_ratio"), 256),
    **dict.fromkeys(("height_map", "unit_density_aa", "buff_duration", "build_progress"), 256),
}
"""Both map a layer to how many values it takes."""

LAYERS = {
    "screen": {*CATEGORICAL, *SCALAR} - {"camera", "alerts"},
    "minimap": {"height_map", "visibility_map", "creep", "camera", "player_id", "player_relative"}
    | {"selected", "unit_type", "alerts", "pathable", "buildable"},
}


class Frame(NamedTuple):
    """What the player sees at one moment, in the game's own integers."""

    screen: Sequence[np.ndarray]
    """The chosen layers in order, each [height, width]."""
    minimap: Sequence[np.ndarray]
    player: Sequence[int]
    available: Sequence[int]
    """The functions that may be called."""

    @classmethod
    def from_pysc2(cls, seen: Mapping[str, np.ndarray], settings: StarCraftSettings) -> "Frame":
        return cls(
            [np.asarray(seen["feature_screen"][name]) for name in settings.screen_layers],
            [np.asarray(seen["feature_minimap"][name]) for name in settings.minimap_layers],
            seen["player"].tolist(),
            seen["available_actions"].tolist(),
        )


def code_book(layer: str) -> np.ndarray:
    """[values, planes]: what each value of a layer becomes. Zero is always all zeros."""
    if layer in SCALAR:
        book = np.log1p(np.arange(SCALAR[layer]))[:, None] / np.log(SCALAR[layer])
    elif CATEGORICAL[layer] <= MAX_ONE_HOT:
        book = np.eye(CATEGORICAL[layer])[:, 1:]
    else:
        bits = (CATEGORICAL[layer] - 1).bit_length()
        book = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    return book.astype(np.float32)


class FrameEncoder:
    def __init__(self, settings: StarCraftSettings) -> None:
        self.spec: dict[str, ArraySpec] = {}
        self._books = {}
        for image, layers, (width, height) in (
            ("screen", settings.screen_layers, settings.screen_size),
            ("minimap", settings.minimap_layers, settings.minimap_size),
        ):
            for layer in layers:
                if layer not in LAYERS[image]:
                    hint = suggest(layer, LAYERS[image])
                    raise Refusal(f"env.{image}_layers has no layer {layer!r}. {hint}")
            books = self._books[image] = [code_book(layer) for layer in layers]
            planes = sum(book.shape[1] for book in books)
            self.spec[image] = ArraySpec((height, width, planes), "float32")
        self.spec[VECTOR] = ArraySpec((len(PLAYER_FIELDS),), "float32")
        self.spec[MASK] = ArraySpec((len(USES),), "bool")
        minimap = ARGUMENT_NAMES.index("minimap")
        self.allowed = np.array([settings.minimap_actions or minimap not in used for used in USES])
        """For each function, whether the settings let the agent call it when it is available."""

    def encode(self, frames: Sequence[Frame]) -> Arrays:
        mask = np.zeros((len(frames), len(USES)), bool)
        for row, frame in zip(mask, frames, strict=True):
            row.put(frame.available, True)
        player = np.array([frame.player for frame in frames]).clip(min=0)
        return {
            "screen": self._planes("screen", [frame.screen for frame in frames]),
            "minimap": self._planes("minimap", [frame.minimap for frame in frames]),
            VECTOR: (np.log1p(player) / np.log1p(MAX_SUPPLY)).astype(np.float32),
            MASK: mask & self.allowed,
        }

    def _planes(self, image: str, layers: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        shape = self.spec[image].shape
        planes = np.zeros((len(layers) * shape[0] * shape[1], shape[2]), np.float32)
        first = 0
        for book, layer in zip(self._books[image], zip(*layers, strict=True), strict=True):
            values = np.array(layer).ravel()
            filled = np.flatnonzero(values != 0)  # few, in most layers
            # Clipped, since a custom map or a newer game can exceed the ranges that pysc2 states.
            planes[filled, first : first + book.shape[1]] = book.take(
                values[filled], 0, mode="clip"
            )
            first += book.shape[1]
        return planes.reshape(-1, *shape)
