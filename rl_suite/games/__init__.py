"""Two-player board games: rules in compiled code, and the files that people keep of them."""
