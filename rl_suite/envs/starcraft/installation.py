"""Finds pysc2, the game and the map without launching anything, or says what is missing."""

import os
from pathlib import Path
from typing import Any

from rl_suite.envs.starcraft.compatibility import mend_pysc2
from rl_suite.errors import Refusal, suggest
from rl_suite.schemas.starcraft import GameSettings

SUFFIX = ".SC2Map"
_INSTEAD = "env=sc2_sim simulates three mini-games and needs no game."


def find_game() -> Path:
    """The folder of the game that pysc2 would launch."""
    try:
        mend_pysc2()
    except ImportError as error:
        raise Refusal(
            f"env=sc2 needs pysc2 ({error}). Install it with `pip install 'rl-suite[sc2]'`, "
            f"and StarCraft II in the folder that SC2PATH names. {_INSTEAD}"
        ) from None
    from pysc2 import run_configs
    from pysc2.lib.sc_process import SC2LaunchError

    try:
        config = run_configs.get()
        build = Path(config.data_dir, "Versions", f"Base{config.version.build_version:05d}")
        if not any(os.access(path, os.X_OK) for path in build.glob("SC2*")):
            raise FileNotFoundError(f"{build} holds no executable")
    except (OSError, ValueError, SC2LaunchError) as error:
        raise Refusal(
            f"StarCraft II was not found ({error}). Install it from "
            "https://github.com/Blizzard/s2client-proto#downloads and set SC2PATH to its folder "
            f"(SC2PATH is {os.environ.get('SC2PATH') or 'not set'}). {_INSTEAD}"
        ) from None
    return Path(config.data_dir).absolute()


def find_map(settings: GameSettings) -> Any:
    """A pysc2 `Map` whose file exists."""
    folder = find_game() / "Maps"
    from pysc2 import maps, run_configs

    listed, name = maps.get_maps(), settings.map
    if name in listed:
        found = listed[name]()
        try:
            found.data(run_configs.get())
        except (ValueError, TypeError):  # the latter for a map that only Battle.net has
            raise Refusal(
                f"The map {name} is not installed as {folder / (found.path or name + SUFFIX)}, "
                f"under SC2PATH. Get it from {found.download or 'Blizzard'}. {_INSTEAD}"
            ) from None
        return found

    installed = {path.stem: path for path in sorted(folder.rglob(f"*{SUFFIX}"))}
    paths = (Path(name).expanduser().absolute(), folder / name, installed.get(name))
    for path in paths:
        if path and path.suffix == SUFFIX and path.is_file():
            return _unlisted_map(path, settings.map_has_bot)
    raise Refusal(
        f"There is no map {name!r}. {suggest(name, {*listed, *installed})} Give the path of an "
        f"{SUFFIX} file, or install it in {folder}, under SC2PATH. {_INSTEAD}"
    )


def _unlisted_map(path: Path, has_bot: bool) -> Any:
    from pysc2.maps.lib import Map

    # Set on the instance, since pysc2 registers every class that has a filename.
    found = type(path.stem, (Map,), {})()
    found.filename = str(path)
    found.players, found.score_index = (2, -1) if has_bot else (1, 0)
    return found
