"""Writes profiles with TensorFlow's own profiler, a folder for each way of running a model."""

import os
import sys
import time

import numpy as np
import tensorflow as tf

STEPS = 6
folder = sys.argv[1]
weights = tf.Variable(tf.ones([64, 64]))


def profiled(name):
    return tf.profiler.experimental.Profile(os.path.join(folder, name))


def slow(x):
    time.sleep(0.005)
    return x


def dataset(batches):
    rows = tf.data.Dataset.from_tensor_slices(np.ones([batches * 2, 64], np.float32))
    rows = rows.map(lambda x: tf.ensure_shape(tf.numpy_function(slow, [x], tf.float32), [64]))
    return rows.batch(2).map(lambda x: (x, x)).prefetch(1)


@tf.function
def update(x):
    weights.assign_sub(tf.matmul(x, x, transpose_a=True, name="outer") * 0.001)


@tf.function(jit_compile=True)
def compiled(x):
    return tf.tanh(tf.matmul(x, x))


with profiled("marked"):
    batches = iter(dataset(STEPS))
    for step in range(STEPS):
        with tf.profiler.experimental.Trace("train", step_num=10 + step, _r=1):
            update(next(batches)[0])

with profiled("unmarked"):
    for x, _ in dataset(STEPS):
        update(x)

with profiled("eager"):
    for _ in range(STEPS):
        tf.matmul(weights, weights)

with profiled("xla"):
    for size in (8, 8, 16):
        compiled(tf.ones([size, size]))

model = tf.keras.Sequential([tf.keras.layers.Dense(64)])
model.compile("sgd", "mse")
with profiled("fit"):
    model.fit(dataset(STEPS), validation_data=dataset(3), epochs=2, verbose=0)

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    x = tf.compat.v1.placeholder(tf.float32)
    product = tf.matmul(x, x, name="product")
    with profiled("session"):
        for _ in range(STEPS):
            session.run(product, {x: np.ones([64, 64])})
