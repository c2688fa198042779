"""A small simulator of three mini-games. Points are complex numbers, x + yj, with y downwards."""
