"""Calls, traces and gaps whose right lines are marked `# at NAME`. Any TensorFlow runs it."""

import gc
import sys
import threading
import time
import weakref

import numpy as np
import tensorflow as tf  # at import

tf.compat.v1.enable_eager_execution()
keras = tf.keras
PAUSE = 0.3


def eager_ops():
    x = tf.constant([1.0, 2.0])
    tf.math.sinh(x)  # at sinh
    tf.math.cosh(x)  # at cosh
    thread = threading.Thread(target=on_a_thread, args=(x,))
    thread.start()
    thread.join()


def on_a_thread(x):
    tf.math.asinh(x)  # at asinh
    time.sleep(PAUSE)  # at thread_sleep
    tf.math.asinh(x)


def nothing_is_kept_alive():
    class Local:
        pass

    def call():
        local = Local()
        first(tf.ones([2, 2]))
        return weakref.ref(local)

    reference = call()
    gc.collect()
    assert reference() is None


@tf.function
def first(x):
    return tf.matmul(x, x)  # at first_matmul


@tf.function
def second(x):
    return tf.matmul(x, x)  # at second_matmul


@tf.function
def both(x):
    return first(x) + second(x + 1.0)


def helper(x):
    return tf.math.erf(x)  # at helper_erf


@tf.function
def branches(x, count):
    def body(i, y):
        return i + 1, tf.math.tan(y)  # at loop_tan

    def branch():
        return tf.math.atan(looped)  # at branch_atan

    _, looped = tf.while_loop(lambda i, _: i < count, body, (0, x))
    x = tf.cond(tf.reduce_sum(x) > -1e9, branch, lambda: x)
    return helper(x)  # at call_helper


def call_functions():
    x = tf.ones([2, 2])
    first(x)  # at call_first
    second(x)
    both(x)
    branches(x, tf.constant(2))


@tf.function
def by_shape(x):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x * 3)


@tf.function
def by_value(x, factor):
    return x * factor


variables = []


@tf.function
def makes_a_variable(x):
    if not variables:
        variables.append(tf.Variable(1.0))
    return x * variables[0]


def retrace():
    for rows in (64, 64, 40):
        x = tf.ones([rows, 2])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = by_shape(x)  # at retrace
        tape.gradient(y, x)
    for factor in range(3):
        by_value(x, factor)
    makes_a_variable(x)


def scale(x):
    return tf.math.expm1(x)  # at map_expm1


def generate():
    time.sleep(PAUSE)  # at generator
    yield 1.0


def augment(x):
    time.sleep(PAUSE)  # at py_function
    return x


@tf.function
def calls_python(x):
    return tf.py_function(augment, [x], tf.float32)


def datasets():
    calls_python(tf.ones(1))
    for _ in range(3):
        list(tf.data.Dataset.from_tensor_slices([1.0, 2.0]).map(scale))
    list(tf.data.Dataset.from_generator(generate, tf.float32).prefetch(1))


def session():
    with tf.Graph().as_default():
        x = tf.compat.v1.placeholder(tf.float32, [2])
        y = tf.math.lgamma(x)  # at session_lgamma
        with tf.compat.v1.Session() as running:
            running.run(y, {x: [1, 2]})  # at session_run


def sleeps():
    time.sleep(PAUSE)  # at sleep


def holds_the_gil():
    numbers = np.arange(200000).astype(object)
    began = time.monotonic()
    while time.monotonic() - began < PAUSE:
        np.sum(numbers)  # at numpy


def computes():
    end = time.monotonic() + PAUSE
    while time.monotonic() < end:
        [i * i for i in range(100000)]  # at loop


def gaps():
    for gap in (sleeps, holds_the_gil, computes):
        tf.math.rint([1.0])
        gap()
    tf.math.rint([1.0])


class SlowCallback(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        time.sleep(PAUSE)  # at callback


def fit():
    model = keras.Sequential([keras.layers.Dense(1, name="only")])
    model.compile(optimizer="sgd", loss="mse")
    x, y = np.ones((8, 2), "float32"), np.ones((8, 1), "float32")
    model.fit(x, y, 4, verbose=0, validation_data=(x, y), callbacks=[SlowCallback()])  # at fit


def main():
    parts = [
        eager_ops,
        call_functions,
        nothing_is_kept_alive,
        retrace,
        datasets,
        session,
        gaps,
        fit,
    ]
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()  # at main


main()
