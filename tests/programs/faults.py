"""Training runs with one planted fault each: faults.py NAME.

A line that a finding must point to ends with the fault's name as a comment.
"""

import json
import os
import sys
import tempfile
import time

FAULT = sys.argv[1]
if FAULT == "starved":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow import keras  # noqa: E402

WIDTH = 512


def model(layers=1, width=16):
    hidden = [keras.layers.Dense(width, activation="relu") for _ in range(layers)]
    made = keras.Sequential([keras.Input((width,)), *hidden, keras.layers.Dense(1)])
    made.compile(optimizer="sgd", loss="mse")
    return made


def examples(count, width=16):
    return np.random.rand(count, width).astype("f"), np.random.rand(count, 1).astype("f")


def dataset(count, width=16):
    return tf.data.Dataset.from_tensor_slices(examples(count, width))


def slow_for(seconds):
    def load(x):
        time.sleep(seconds)  # slow_map shuffle
        return x

    def parse(x, y):
        return tf.ensure_shape(tf.numpy_function(load, [x], tf.float32), x.shape), y

    return parse


def slow_map():
    model().fit(dataset(160).batch(4).map(slow_for(0.05)).prefetch(2), verbose=0)


def shuffle():
    model().fit(dataset(128).map(slow_for(0.006)).shuffle(128).batch(4), epochs=3, verbose=0)


def starved():
    def augment(x, y):
        return x + 1e-9 * tf.reduce_mean(tf.matmul(x, x, transpose_b=True)), y  # starved

    # The buffer is never full, so the pipeline works all the time; and it keeps ahead.
    data = dataset(1024, WIDTH).batch(1024).repeat()
    data = data.map(augment, num_parallel_calls=4).prefetch(1000)
    model(6, WIDTH).fit(data, steps_per_epoch=8, verbose=0)


def generator():
    def batches():
        while True:
            time.sleep(0.05)  # generator
            yield examples(4)

    model().fit(batches(), steps_per_epoch=40, verbose=0)


def callback():
    class Logger(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            time.sleep(0.05)  # callback

    model().fit(*examples(160), batch_size=4, callbacks=[Logger()], verbose=0)


def checkpoints():
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.keras")
        saver = [keras.callbacks.ModelCheckpoint(path, save_freq=2)]
        data = examples(96, WIDTH)
        model(4, WIDTH).fit(*data, batch_size=4, callbacks=saver, verbose=0)  # checkpoints


def train_step(network, **options):
    @tf.function(**options)
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(network(x) ** 2)
        for weight, gradient in zip(network.weights, tape.gradient(loss, network.weights)):
            weight.assign_sub(0.01 * gradient)
        return loss

    return step


def retracing():
    step = train_step(model())
    for length in range(1, 13):
        step(tf.ones((length, 16)))  # retracing


def recompiling():
    step = train_step(model(), jit_compile=True, input_signature=[tf.TensorSpec((None, 16))])
    for length in range(1, 13):
        step(tf.ones((length, 16)))  # recompiling


def matmul():
    weights = tf.Variable(tf.random.normal((1500, 1500)))

    @tf.function
    def step(x):
        product = tf.matmul(x, weights, name="huge")  # matmul
        return tf.reduce_sum(product[0] * 2.0)

    x = tf.ones((1500, 1500))
    for _ in range(12):
        step(x)


def worker():
    strategy = tf.distribute.MultiWorkerMirroredStrategy()

    def summed():
        return tf.distribute.get_replica_context().all_reduce("sum", tf.ones(64))

    step = tf.function(lambda: strategy.run(summed))
    for _ in range(25):
        if strategy.cluster_resolver.task_id == 1:
            time.sleep(0.08)  # worker
        step().numpy()


def healthy():
    network = model(6, WIDTH)
    data = dataset(1024, WIDTH).batch(1024).cache().repeat().prefetch(2)
    network.fit(data, steps_per_epoch=12, epochs=2, verbose=0)


def parallel():
    """Prints its own stopwatch's step times."""
    tf.config.threading.set_inter_op_parallelism_threads(4)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    weights = [tf.Variable(tf.random.normal((600, 600))) for _ in range(4)]

    @tf.function
    def step():
        return tf.add_n([tf.matmul(w, w) for w in weights], name="joined")

    marks = []
    for _ in range(31):
        marks.append(time.perf_counter())
        step()
    print(json.dumps(np.diff(marks).tolist()))


globals()[FAULT]()
