defaults: [atari, _self_]

game: breakout
