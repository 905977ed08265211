"""Everything that a step can wait for, on any TensorFlow. Prints what it computed."""

import os
import time

os.environ["TF_XLA_FLAGS"] = "--tf_xla_cpu_global_jit"

import numpy as np
import tensorflow as tf

EAGER = not tf.__version__.startswith("1.")
NAP = 0.02
ELEMENTS = 12
ODD_SIZE = 123_457


def evaluate(build, *feeds, jit=False):
    """Calls `build` as a graph, once for each feed."""
    if EAGER:
        option = "experimental_compile" if tf.__version__.startswith("2.4.") else "jit_compile"
        function = tf.function(build, autograph=False, **{option: jit})
        return [function(tf.constant(feed)).numpy() for feed in feeds]
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None] * feeds[0].ndim)
        with tf.xla.experimental.jit_scope(compile_ops=jit):
            y = build(x)
        # A cluster is compiled for a shape when it meets it the second time.
        return [session.run(y, {x: feed}) for feed in feeds for _ in range(1 + jit)]


def drain(make_dataset):
    if EAGER:
        return [element.numpy() for element in make_dataset()]
    elements = []
    with tf.Graph().as_default(), tf.Session() as session:
        element = make_dataset().make_one_shot_iterator().get_next()
        try:
            while True:
                elements.append(session.run(element))
        except tf.errors.OutOfRangeError:
            return elements


def nap(value):
    time.sleep(NAP)
    return value


def slow(value):
    return tf.reshape(tf.py_function(nap, [value], tf.int64), [])


def sequential():
    rows = tf.data.Dataset.range(ELEMENTS // 2)
    pairs = rows.interleave(lambda row: tf.data.Dataset.from_tensors(row).repeat(2), 2)
    return pairs.map(slow).take(100).batch(5).prefetch(1)


def parallel():
    return tf.data.Dataset.range(ELEMENTS).map(slow, num_parallel_calls=2).take(100)


def generated():
    return tf.data.Dataset.from_generator(lambda: map(nap, range(ELEMENTS)), tf.int64)


def short_lived():
    """Iterators of two kinds in turn, each freed before the next is made."""
    for _ in range(5):
        yield drain(lambda: tf.data.Dataset.range(6).shard(2, 1))
        yield drain(lambda: tf.data.Dataset.range(3).enumerate().map(lambda i, _: i).cache())


def optimized(x):
    wide = tf.tile(tf.reshape(x[0, 0], [1]), [ODD_SIZE], name="spread")
    deep = tf.negative(tf.reshape(x, [1, 2, 1, 3, 1, 1, -1]), name="deep")
    joined = tf.concat([x] * 6, 0, name="joined")
    return tf.reduce_sum(tf.cumsum(wide, name="long")) + tf.reduce_sum(deep) + tf.norm(joined)


def clustered(x):
    hidden = tf.tanh(tf.matmul(x, tf.transpose(x)))
    return tf.reduce_sum(tf.matmul(hidden, x) + 1.0)


def main():
    for make_dataset in (sequential, parallel, generated):
        print(np.hstack(drain(make_dataset)))
    print(np.sum(list(short_lived())))
    print(evaluate(optimized, np.ones((6, 7), np.float32), np.ones((6, 7), np.float32)))
    batches = [np.ones((rows, 512), np.float32) for rows in (640, 640, 400)]
    try:
        print(evaluate(clustered, *batches, jit=True))
    except tf.errors.UnimplementedError:
        print("no XLA")


main()
