"""Trains and validates for 120 steps each, with TensorFlow's own profiler writing to logs/."""

import numpy as np
import tensorflow as tf

x = np.ones((120, 2), "float32")
model = tf.keras.Sequential([tf.keras.layers.Dense(2)])
model.compile("sgd", "mse")
with tf.profiler.experimental.Profile("logs"):
    model.fit(x, x, batch_size=1, validation_data=(x, x), verbose=0)
