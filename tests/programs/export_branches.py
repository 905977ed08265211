"""Saves a model with four separate branches, each a loop of calls of a function, to argv[1]."""

import sys

import tensorflow as tf

v1 = tf.compat.v1
OPS = [tf.sin, tf.cos, tf.tanh, tf.atan]


def branch(op, x):
    call = tf.function(op, experimental_attributes={"_noinline": True})
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, call(y)), (0, x))[1]


with tf.Graph().as_default(), v1.Session() as session:
    x = v1.placeholder("float32", (None,), "x")
    for index, op in enumerate(OPS):
        tf.identity(branch(op, x), f"y{index}")
    builder = v1.saved_model.Builder(sys.argv[1])
    builder.add_meta_graph_and_variables(session, ["serve"])
    builder.save()
