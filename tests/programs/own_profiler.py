"""Annotates itself and uses TensorFlow's own profilers. Prints what they saw, as JSON."""

import collections
import glob
import importlib.util
import json
import sys
import threading
import time

import numpy as np
import tensorflow as tf

LOGS = sys.argv[1]
CALLS = 3


def double(x):
    return tf.add(x, x, name="doubled")


def full_trace():
    v1 = tf.compat.v1
    metadata = v1.RunMetadata()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [4, 4], name="x")
        y = tf.matmul(x, x, name="in_session")
        options = v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE)
        session.run(y, {x: np.eye(4)}, options=options, run_metadata=metadata)
    devices = metadata.step_stats.dev_stats
    return sorted({node.node_name for device in devices for node in device.node_stats})


def read_space(folder):
    try:
        from tensorflow.tsl.profiler.protobuf import xplane_pb2
    except ImportError:
        from tensorflow.core.profiler.protobuf import xplane_pb2
    (path,) = glob.glob(folder + "/**/*.xplane.pb", recursive=True)
    with open(path, "rb") as file:
        return xplane_pb2.XSpace.FromString(file.read())


def profiled(folder, words):
    """How often each event with one of the words in its name occurs, with its metadata's keys."""
    counts = collections.Counter()
    for plane in read_space(folder).planes:
        for event in (event for line in plane.lines for event in line.events):
            name = plane.event_metadata[event.metadata_id].name
            keys = {plane.stat_metadata[stat.metadata_id].name for stat in event.stats}
            if any(word in name for word in words):
                counts[" ".join([name, *sorted(keys & {"step_num", "late"})])] += 1
    return counts


def annotated_calls(function, name):
    for step in range(CALLS):
        with tf.profiler.experimental.Trace(name, step_num=step, _r=1) as trace:
            function(tf.ones(2))
            trace.set_metadata(late=True)


def odd_annotations():
    trace = tf.profiler.experimental.Trace
    metadata = {"rate": 1e-4, "text": 'a "b"', "count": np.int64(-7), "tensor": tf.constant(5)}
    with trace("outer", **metadata), trace(name="inner"):
        time.sleep(0.02)
    for step in range(2000):
        with trace("many", step_num=step):
            pass
    handed_over = trace("handed over")
    thread = threading.Thread(target=handed_over.__exit__, args=(None, None, None))
    thread.start()
    thread.join()
    first, second = trace("crossing"), trace("crossing")
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    for number in range(10_100):
        with trace(f"request {number}"):
            pass


def fit(folder):
    model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1, name="only")])
    model.compile("sgd", "mse")
    callback = tf.keras.callbacks.TensorBoard(folder, profile_batch=(2, 3), write_graph=False)
    model.fit(np.ones((40, 2)), np.ones((40, 1)), batch_size=8, callbacks=[callback], verbose=0)


def main():
    seen = {"full_trace": full_trace()}
    if not tf.__version__.startswith("1."):
        function = tf.function(double, autograph=False)
        annotated_calls(function, "before")
        for name in ("first", "second"):
            tf.profiler.experimental.start(f"{LOGS}/{name}")
            annotated_calls(function, name)
            tf.profiler.experimental.stop()
            seen[name] = profiled(f"{LOGS}/{name}", [name, "EagerExecute", "FunctionRun"])
        annotated_calls(function, "after")
        odd_annotations()
    if "first" in seen and importlib.util.find_spec("tensorboard"):
        fit(f"{LOGS}/fit")
        seen["callback"] = sorted(profiled(f"{LOGS}/fit", ["EagerExecute", "FunctionRun"]))
    print(json.dumps(seen, sort_keys=True))


main()
