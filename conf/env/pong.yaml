defaults: [atari, _self_]

game: pong
