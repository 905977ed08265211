"""Keras fit on 10,000 xor samples. Prints the loss and each step's wall-clock bounds as JSON.

With an argument, it is killed from within an op of that step.
"""

import json
import os
import signal
import sys
import time

import numpy as np
import tensorflow as tf


class Stopwatch(tf.keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.begins = []

    def on_train_batch_begin(self, batch, logs=None):
        self.begins.append(time.time())


def die_at_step(x):
    if len(stopwatch.begins) > int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    return x


def fatal_loss(truth, guess):
    with tf.control_dependencies([tf.py_function(die_at_step, [1.0], tf.float32)]):
        return tf.keras.losses.sparse_categorical_crossentropy(truth, tf.identity(guess))


random = np.random.RandomState(0)
x = random.rand(10000, 2).astype("float32")
y = ((x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)).astype("float32")
model = tf.keras.Sequential(
    [
        tf.keras.layers.Dense(64, activation="relu", input_shape=(2,)),
        tf.keras.layers.Dense(2, activation="softmax"),
    ]
)
model.set_weights([random.normal(size=w.shape).astype("float32") for w in model.get_weights()])
model.compile("sgd", fatal_loss if sys.argv[1:] else "sparse_categorical_crossentropy")
stopwatch = Stopwatch()
history = model.fit(x, y, batch_size=32, shuffle=False, verbose=0, callbacks=[stopwatch])
loss = float(history.history["loss"][0])
print(json.dumps({"loss": loss, "begins": stopwatch.begins, "end": time.time()}))
