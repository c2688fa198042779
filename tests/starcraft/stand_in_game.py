"""A stand-in for the StarCraft II executable: its websocket protocol over the simulator.

It is not the game. A stand-in map file holds the name of the simulated map to play, and a
stand-in replay is JSON that lists the requests which set up the game.
"""

import argparse
import json
import logging
import os
import shlex
import sys
from pathlib import Path

import numpy as np
from google.protobuf.json_format import MessageToDict
from websockets.sync.server import serve

from rl_suite.envs.starcraft.batch import Ending
from rl_suite.envs.starcraft.compatibility import mend_pysc2
from rl_suite.envs.starcraft.functions import Command
from rl_suite.envs.starcraft.observations import PLAYER_FIELDS
from rl_suite.envs.starcraft.simulator.env import SimulatedMatch
from rl_suite.envs.starcraft.simulator.field import MAP_SIDE
from rl_suite.envs.starcraft.simulator.minigames import MINI_GAMES
from rl_suite.schemas.starcraft import SimulatorSettings

mend_pysc2()

from pysc2.lib import actions, features  # noqa: E402
from s2clientprotocol import sc2api_pb2 as api  # noqa: E402


def install(folder):
    """Lays out an SC2PATH whose executable is this file."""
    executable = folder / "Versions" / "Base75689" / "SC2_x64"
    executable.parent.mkdir(parents=True)
    root = shlex.quote(str(Path(__file__).parents[2]))
    command = shlex.join([sys.executable, __file__])
    executable.write_text(f'#!/bin/sh\nPYTHONPATH={root} exec {command} "$@"\n')
    executable.chmod(0o755)
    maps = {f"mini_games/{name}": name for name in MINI_GAMES} | {"Melee/Simple64": "MoveToBeacon"}
    for path, simulated in maps.items():
        file = folder / "Maps" / f"{path}.SC2Map"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(simulated)


class StandIn:
    """Has a method for each request, which fills in the response."""

    def __init__(self):
        self.status = api.launched

    def answer(self, request):
        kind = request.WhichOneof("request")
        response = api.Response(id=request.id)
        getattr(response, kind).SetInParent()
        getattr(self, kind)(getattr(request, kind), getattr(response, kind))
        response.status = self.status
        return response

    def ping(self, request, response):
        response.game_version = "stand-in"

    def quit(self, request, response):
        os._exit(0)

    def create_game(self, request, response):
        self.created, self.status = request, api.init_game
        if request.local_map.map_data.decode() not in MINI_GAMES:
            response.error = api.ResponseCreateGame.InvalidMapData

    def join_game(self, request, response):
        self.joined = request
        layout = request.options.feature_layer
        settings = SimulatorSettings.model_construct(
            map=self.created.local_map.map_data.decode(),
            screen_size=[layout.resolution.x, layout.resolution.y],
            minimap_size=[layout.minimap_resolution.x, layout.minimap_resolution.y],
            screen_layers=[layer.name for layer in features.SCREEN_FEATURES],
            minimap_layers=[layer.name for layer in features.MINIMAP_FEATURES],
        )
        seeded = self.created.HasField("random_seed")
        self.match = SimulatedMatch(settings, self.created.random_seed if seeded else os.getpid())
        info = api.ResponseGameInfo()
        self.game_info(None, info)
        self.translator = features.features_from_game_info(info)
        self.restart_game(None, None)
        response.player_id = 1

    def restart_game(self, request, response):
        self.match.reset()
        self.status = api.in_game

    def game_info(self, request, response):
        response.options.CopyFrom(self.joined.options)
        response.player_info.add(player_id=1, type=api.Participant, race_requested=self.joined.race)
        for point in (response.start_raw.map_size, response.start_raw.playable_area.p1):
            point.x = point.y = MAP_SIDE

    def data(self, request, response):
        """Only pysc2's window asks, and it can do without."""

    def action(self, request, response):
        for action in request.actions:
            call = self.translator.reverse_action(action)
            arguments = [[int(value) for value in argument] for argument in call.arguments]
            self.match.controls.execute(Command(call.function, arguments))

    def step(self, request, response):
        self.match.game.run(request.count)
        if self.match.game.ending:
            self.status = api.ended

    def observation(self, request, response):
        game, frame, seen = self.match.game, self.match.frame(), response.observation
        seen.game_loop, seen.score.score = game.loop, game.score
        for name, value in zip(PLAYER_FIELDS, frame.player, strict=True):
            setattr(seen.player_common, name, value)
        data = seen.feature_layer_data
        _pack(data.renders, features.SCREEN_FEATURES, frame.screen)
        _pack(data.minimap_renders, features.MINIMAP_FEATURES, frame.minimap)
        self._describe_selection(seen)
        if game.ending:
            result = api.Defeat if game.ending is Ending.DECIDED else api.Victory
            response.player_result.add(player_id=1, result=result)

    def _describe_selection(self, seen):
        """Panels and abilities, from which pysc2 works out the available functions by itself."""
        selection = self.match.controls.selection
        if len(selection) == 1:
            seen.ui_data.single.unit.unit_type = selection[0].kind.id
        else:
            for unit in selection:
                seen.ui_data.multi.units.add(unit_type=unit.kind.id)
        if self.match.controls.commanded:
            for name in ("Smart", "Move_Move", "Patrol_Patrol", "Attack_Attack"):
                ability = actions.FUNCTIONS[f"{name}_screen"].ability_id
                seen.abilities.add(ability_id=ability, requires_point=True)
            for name in ("Stop_Stop", "HoldPosition_Hold"):
                seen.abilities.add(ability_id=actions.FUNCTIONS[f"{name}_quick"].ability_id)

    def save_replay(self, request, response):
        setup = MessageToDict(self.created) | MessageToDict(self.joined)
        response.data = json.dumps(setup | {"loops": self.match.game.loop}).encode()


def _pack(images, layers, arrays):
    for layer, array in zip(layers, arrays, strict=True):
        image = getattr(images, layer.name)
        image.size.y, image.size.x = array.shape
        if layer.scale == 2:
            image.bits_per_pixel, image.data = 1, np.packbits(array).tobytes()
        elif layer.scale <= 256:
            image.bits_per_pixel, image.data = 8, array.astype(np.uint8).tobytes()
        else:
            image.bits_per_pixel, image.data = 32, array.astype(np.int32).tobytes()


def converse(connection):
    game = StandIn()
    while True:
        # pysc2 sends its bytes in text frames, though they are not UTF-8.
        request = api.Request.FromString(connection.recv(decode=False))
        connection.send(game.answer(request).SerializeToString())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("-listen", choices=["127.0.0.1"])
    parser.add_argument("-port", type=int)
    logging.basicConfig()
    options, _ = parser.parse_known_args()
    # pysc2 answers pings only while it waits for a response, so none are sent.
    with serve(converse, options.listen, options.port, ping_interval=None) as server:
        server.serve_forever()
