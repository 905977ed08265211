"""A short run with most kinds of record, from which the fixture of a format version is made."""

import time

import tensorflow as tf

weight = tf.Variable(1.0)


@tf.function
def learn(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.square(weight * x))
    weight.assign_sub(0.001 * tape.gradient(loss, weight))


for _ in range(2):
    for batch in tf.data.Dataset.range(12, output_type=tf.float32).batch(4).map(tf.sin).prefetch(1):
        learn(batch)
    time.sleep(0.1)
