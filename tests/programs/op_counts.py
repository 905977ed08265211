"""Trains a dense, a convolutional and a recurrent model for a few steps each.

Prints, as JSON by model, the wall-clock bounds of those steps; with `oracle`, also the ops that
TensorFlow itself counts in them: by tf.profiler at level 3, or on 1.x by FULL_TRACE.
"""

import collections
import glob
import json
import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

STEPS = 3
IS_V1 = tf.__version__.startswith("1.")
layers = tf.keras.layers


def models():
    yield "dense", (6,), [layers.Dense(16, activation="relu")]
    yield "conv", (8, 8, 1), [layers.Conv2D(4, 3), layers.MaxPooling2D(), layers.Flatten()]
    yield "recurrent", (5, 3), [layers.LSTM(4)]


def read_xplane(folder):
    try:
        from tensorflow.tsl.profiler.protobuf import xplane_pb2
    except ImportError:
        from tensorflow.core.profiler.protobuf import xplane_pb2
    space = xplane_pb2.XSpace()
    with open(glob.glob(folder + "/**/*.xplane.pb", recursive=True)[0], "rb") as file:
        space.ParseFromString(file.read())
    for plane in space.planes:
        for line in plane.lines:
            for event in line.events:
                name = plane.event_metadata[event.metadata_id].name
                if name.count(":") == 1 and " " not in name:
                    yield name


def profile_function(model, x, y, oracle):
    optimizer = tf.keras.optimizers.SGD()

    @tf.function
    def train(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x) - y))
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))

    x, y = tf.constant(x), tf.constant(y)
    train(x, y)
    train(x, y)
    with tempfile.TemporaryDirectory() as folder:
        if oracle:
            options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=3)
            tf.profiler.experimental.start(folder, options)
        bounds = timed(lambda: train(x, y))
        if not oracle:
            return bounds, []
        tf.profiler.experimental.stop()
        return bounds, list(read_xplane(folder))


def profile_session(model, x, y, oracle):
    v1 = tf.compat.v1
    inputs = v1.placeholder("float32", x.shape)
    loss = tf.reduce_mean(tf.square(model(inputs) - y))
    train = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE) if oracle else None
    ops = []

    def step():
        metadata = v1.RunMetadata()
        session.run(train, {inputs: x}, options, metadata)
        for device in metadata.step_stats.dev_stats:
            for node in device.node_stats:
                if " = " in node.timeline_label:
                    ops.append(
                        node.node_name + ":" + node.timeline_label.split(" = ")[1].split("(")[0]
                    )

    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        session.run(train, {inputs: x})
        return timed(step), ops


def timed(step):
    start = time.time()
    for _ in range(STEPS):
        step()
    return start, time.time()


results = {}
for name, shape, hidden in models():
    profile = profile_session if IS_V1 else profile_function
    bounds, ops = profile(
        tf.keras.Sequential([layers.InputLayer(shape), *hidden, layers.Dense(1)]),
        np.ones((4, *shape), "float32"),
        np.ones((4, 1), "float32"),
        "oracle" in sys.argv,
    )
    results[name] = {"bounds": bounds, "ops": collections.Counter(ops)}
print(json.dumps(results))
