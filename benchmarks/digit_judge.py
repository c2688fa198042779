"""A classifier that reads paintings of digits. No painter is ever paid by it."""

import numpy as np
from PIL import Image

from rl_suite.envs.painting.digits import SIDE, load_digits
from rl_suite.envs.painting.fitting import fit
from rl_suite.schemas.painting import DigitsSettings

TRAINING_DIGITS, EPOCHS = 5000, 12


class DigitJudge:
    """It learns from real digits alone, those of the painter's training side."""

    def __init__(self, settings: DigitsSettings) -> None:
        import keras
        from keras import layers

        digits, rng = load_digits(settings), np.random.default_rng(0)
        taught = rng.permutation(np.flatnonzero(~digits.is_held_out))[:TRAINING_DIGITS]
        lessons, held_out = (
            np.stack([fit(Image.fromarray(each), settings) for each in digits.pictures[which]])
            for which in (taught, digits.is_held_out)
        )
        keras.utils.set_random_seed(0)
        self._model = keras.Sequential(
            [
                layers.RandomTranslation(0.07, 0.07, fill_mode="constant"),
                layers.Conv2D(16, 5, 2, activation="relu"),
                layers.Conv2D(32, 5, 2, activation="relu"),
                layers.Flatten(),
                layers.Dense(128, activation="relu"),
                layers.Dropout(0.3),
                layers.Dense(10, activation="softmax"),
            ]
        )
        rate = keras.optimizers.schedules.CosineDecay(3e-3, EPOCHS * len(taught) // 64)
        self._model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
        self._model.fit(_shrunk(lessons), digits.labels[taught], 64, EPOCHS, verbose=0)
        labels = digits.labels[digits.is_held_out]
        self._labels = dict(zip(map(bytes, held_out), labels, strict=True))

    def read(self, pictures: np.ndarray) -> np.ndarray:
        return self._model.predict(_shrunk(pictures), 512, verbose=0).argmax(axis=1)

    def share_read_as(self, canvases: np.ndarray, targets: np.ndarray) -> float:
        """Of the canvases that it gives MNIST's label of their held-out target."""
        return np.mean(self.read(canvases) == [self._labels[bytes(each)] for each in targets])


def _shrunk(pictures: np.ndarray) -> np.ndarray:
    greys = (Image.fromarray(each.mean(axis=-1).astype(np.uint8)) for each in pictures)
    return np.stack([each.resize((SIDE, SIDE)) for each in greys])[..., None] / np.float32(255)
