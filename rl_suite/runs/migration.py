"""Brings what earlier releases stored into today's form. No other module knows of them."""

from typing import Any

_MOVED = {
    "rl_suite.envs.games.SelfPlay": "rl_suite.games.self_play.SelfPlay",
    "rl_suite.envs.chess.ChessSelfPlay": "rl_suite.games.chess_self_play.ChessSelfPlay",
}


def migrate_config(values: dict[str, Any]) -> dict[str, Any]:
    env = values["env"]
    if isinstance(env, dict) and env.get("_target_") in _MOVED:
        return values | {"env": env | {"_target_": _MOVED[env["_target_"]]}}
    return values
