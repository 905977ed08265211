"""Writes every profile format of TensorFlow 1 into a folder, with TensorFlow's own answers."""

import json
import os
import sys

import numpy
import tensorflow.compat.v1 as tf
from google.protobuf import json_format
from tensorflow.python.client import timeline

STEPS = 12


def build():
    x = tf.placeholder(tf.float32, [32, 64], name="x")
    with tf.name_scope("dense"):
        kernel = tf.Variable(tf.ones([64, 128]), name="kernel")
        hidden = tf.nn.relu(tf.matmul(x, kernel))  # the dense layer
    loss = tf.reduce_mean(tf.square(hidden))
    return x, tf.train.GradientDescentOptimizer(0.001).minimize(loss)


def save(path, content):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())


def save_forms(metadata):
    for name, message in (("run", metadata), ("stats", metadata.step_stats)):
        save(f"forms/{name}.pb", message.SerializeToString())
        save(f"forms/{name}.pbtxt", str(message))
        save(f"forms/{name}.json", json_format.MessageToJson(message))
        snake = json_format.MessageToJson(message, preserving_proto_field_name=True, sort_keys=True)
        save(f"forms/{name}.sorted.json", snake)


def save_tfprof(profiler):
    save("tfprof/profile_100", profiler.serialize_to_string())
    builder = tf.profiler.ProfileOptionBuilder
    answers = {}
    for step in (100, 101):
        options = builder(builder.time_and_memory(0, 0)).with_step(step).with_empty_output()
        node = profiler.profile_operations(options.build())
        answers[step] = {}
        while node.children:
            node = node.children[0]
            answers[step][node.name] = node.exec_micros
    save("answers/tfprof.json", json.dumps(answers))
    options = builder(builder.time_and_memory()).with_step(100)
    profiler.profile_graph(options.with_timeline_output("answers/graph.json").build())


def main():
    os.chdir(sys.argv[1])
    tf.disable_eager_execution()
    x, train = build()
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=True)
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=2)) as session:
        session.run(tf.global_variables_initializer())
        writer = tf.summary.FileWriter("events", session.graph)
        profiler = tf.profiler.Profiler(session.graph)
        for step in range(STEPS):
            metadata = tf.RunMetadata()
            session.run(train, {x: numpy.ones([32, 64])}, options, metadata)
            save(f"batches/step_{step}.pb", metadata.SerializeToString())
            writer.add_run_metadata(metadata, f"step{step}", 10 * step)
            if step < 2:
                profiler.add_step(100 + step, metadata)
            if step == 0:
                save_forms(metadata)
            # This overwrites the thread ids in the metadata, so it comes last.
            made = timeline.Timeline(metadata.step_stats)
            save(f"timelines/step_{step}.json", made.generate_chrome_trace_format(show_memory=True))
        writer.close()
        save("answers/graph.pb", session.graph_def.SerializeToString())
        save_tfprof(profiler)


main()
