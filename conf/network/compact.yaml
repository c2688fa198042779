# What general gives an image: the most learning per CPU minute.
defaults: [general, _self_]

needs_image: true
