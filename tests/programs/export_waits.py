"""Saves a model to argv[1] whose outputs read a dataset and call an XLA function."""

import sys

import tensorflow as tf

v1 = tf.compat.v1


@tf.function(jit_compile=True)
def clustered(x):
    return tf.tanh(x) * 2


with tf.Graph().as_default(), v1.Session() as session:
    x = v1.placeholder("float32", (None,), "x")
    total = tf.data.Dataset.from_tensor_slices(x).take(2).reduce(0.0, tf.add)
    for index, y in enumerate([x + total, clustered(x), tf.sin(x), tf.cos(x)]):
        tf.identity(y, f"y{index}")
    builder = v1.saved_model.Builder(sys.argv[1])
    builder.add_meta_graph_and_variables(session, ["serve"])
    builder.save()
