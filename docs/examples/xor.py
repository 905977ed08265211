"""Teaches a small Keras model xor, in 313 steps. It knows nothing of tftrace."""

import keras
import numpy as np

SAMPLES, BATCH = 10_000, 32


def main() -> None:
    keras.utils.set_random_seed(0)
    points = np.random.rand(SAMPLES, 2).astype("float32")
    labels = ((points[:, 0] > 0.5) ^ (points[:, 1] > 0.5)).astype("int32")

    model = keras.Sequential(
        [
            keras.Input(shape=(2,)),
            keras.layers.Dense(64, activation="relu"),
            keras.layers.Dense(2, activation="softmax"),
        ]
    )
    model.compile(optimizer="sgd", loss="sparse_categorical_crossentropy")
    model.fit(points, labels, batch_size=BATCH, verbose=2)


if __name__ == "__main__":
    main()
