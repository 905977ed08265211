"""Keras fit on 10,000 xor samples. Prints the loss and each step's wall-clock bounds as JSON."""

import json
import time

import numpy as np
import tensorflow as tf


class Stopwatch(tf.keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.begins = []

    def on_train_batch_begin(self, batch, logs=None):
        self.begins.append(time.time())


random = np.random.RandomState(0)
x = random.rand(10000, 2).astype("float32")
y = ((x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)).astype("int32")
model = tf.keras.Sequential(
    [
        tf.keras.layers.Dense(64, activation="relu", input_shape=(2,)),
        tf.keras.layers.Dense(2, activation="softmax"),
    ]
)
model.set_weights([random.normal(size=w.shape).astype("float32") for w in model.get_weights()])
model.compile("sgd", "sparse_categorical_crossentropy")
stopwatch = Stopwatch()
history = model.fit(x, y, batch_size=32, shuffle=False, verbose=0, callbacks=[stopwatch])
loss = float(history.history["loss"][0])
print(json.dumps({"loss": loss, "begins": stopwatch.begins, "end": time.time()}))
