"""Types and limits of every config key. Defaults stand in `conf/`, never here.

The one exception is a key that some stored runs lack: its default here is what those runs did.

Nothing in this package imports TensorFlow, so a bad config is refused at once.
"""
