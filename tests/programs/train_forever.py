"""Trains with tf.data, validation, eager ops and short-lived threads until stdin closes."""

import select
import sys
import threading

import numpy as np
import tensorflow as tf

x = np.random.RandomState(0).rand(4096, 16).astype("float32")
y = (x.sum(axis=1) > 8).astype("int32")
data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(512).batch(32)
data = data.map(lambda x, y: (x * 2, y), num_parallel_calls=2).prefetch(2)
model = tf.keras.Sequential(
    [tf.keras.layers.Dense(64, "relu"), tf.keras.layers.Dense(2, "softmax")]
)
model.compile("adam", "sparse_categorical_crossentropy")


class Chores(tf.keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        helper = threading.Thread(target=lambda: tf.reduce_sum(x))
        helper.start()
        helper.join()
        if select.select([sys.stdin], [], [], 0)[0]:
            self.model.stop_training = True


model.fit(data, epochs=10**9, validation_data=data.take(4), verbose=0, callbacks=[Chores()])
