"""Trains a small classifier on made-up signals. docs/tutorial.md finds out why it is slow.

With --fixed, it uses the pipeline that the tutorial arrives at.
"""

import sys

import keras
import tensorflow as tf

EXAMPLES, SAMPLES, CLASSES, BATCH = 16384, 256, 10, 256


def to_spectrum(signal: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    noisy = signal + tf.random.normal(tf.shape(signal), stddev=0.1)
    return tf.math.log1p(tf.abs(tf.signal.rfft(noisy))), label


def slow_pipeline(examples: tf.data.Dataset) -> tf.data.Dataset:
    return examples.map(to_spectrum).batch(BATCH).prefetch(2)


def fixed_pipeline(examples: tf.data.Dataset) -> tf.data.Dataset:
    return examples.batch(BATCH).map(to_spectrum, num_parallel_calls=tf.data.AUTOTUNE).prefetch(2)


def main() -> None:
    signals = tf.random.normal((EXAMPLES, SAMPLES))
    labels = tf.random.uniform((EXAMPLES,), maxval=CLASSES, dtype=tf.int32)
    pipeline = fixed_pipeline if "--fixed" in sys.argv else slow_pipeline
    batches = pipeline(tf.data.Dataset.from_tensor_slices((signals, labels)))

    hidden = [keras.layers.Dense(384, activation="relu") for _ in range(3)]
    model = keras.Sequential([*hidden, keras.layers.Dense(CLASSES, activation="softmax")])
    model.compile(optimizer="sgd", loss="sparse_categorical_crossentropy")
    model.fit(batches, epochs=3, shuffle=False, verbose=0)


if __name__ == "__main__":
    main()
