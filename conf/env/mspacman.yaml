defaults: [atari, _self_]

game: ms_pacman
