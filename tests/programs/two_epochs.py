"""Two epochs of ten training steps, each followed by four steps of validation."""

import numpy as np
import tensorflow as tf

x = np.ones((40, 2), "float32")
model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(2,))])
model.compile("sgd", "mse")
model.fit(x, x, batch_size=4, epochs=2, validation_data=(x[:16], x[:16]), verbose=0)
