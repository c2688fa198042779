"""Types and limits of every config key. Defaults stand in `conf/`, never here.

Nothing in this package imports TensorFlow, so a bad config is refused at once.
"""
