# What auto gives an image: the most learning per CPU minute.
defaults: [auto, _self_]

needs_image: true
