"""Prints the nanoseconds that small pieces of work take. A folder turns tf.profiler on."""

import json
import sys
import time

import tensorflow as tf

COUNT = 2000
STAGES = 10


def fastest(work, count):
    times = []
    for _ in range(15):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) * 1e9 / count


def pipeline():
    dataset = tf.data.Dataset.range(COUNT)
    for _ in range(STAGES - 1):
        dataset = dataset.take(COUNT + 1)
    options = tf.data.Options()
    options.autotune.enabled = False
    elements = iter(dataset.repeat().batch(COUNT).with_options(options))
    return lambda: next(elements)


@tf.function(jit_compile=True)
def loop(x, count):
    """Each turn has a thunk for its condition, its counter and its product."""
    for _ in tf.range(count):
        x = tf.matmul(x, x)
    return x


def annotate():
    for step in range(COUNT):
        with tf.profiler.experimental.Trace("step", step_num=step):
            pass


def main():
    square, count = tf.eye(16), tf.constant(COUNT)
    loop(square, count)
    if sys.argv[1:]:
        tf.profiler.experimental.start(sys.argv[1])
    figures = {
        "element of a stage": fastest(pipeline(), COUNT * (STAGES + 1)),
        "turn of an XLA loop": fastest(lambda: loop(square, count).numpy(), COUNT),
        "annotation": fastest(annotate, COUNT),
    }
    print(json.dumps(figures))


main()
