"""Does what has broken other preloaded tracers, and prints what it saw."""

import ctypes
import os
import signal
import sys
import time

import numpy as np
import tensorflow as tf

tf.compat.v1.enable_eager_execution()


@tf.function
def gather(values, index):
    return tf.gather(values, index)


values = tf.constant(np.frombuffer(b"a tensor's value" * 4, "float32"))
for call in (gather, tf.gather):
    try:
        call(values, tf.constant(99))
    except tf.errors.InvalidArgumentError:
        print("InvalidArgumentError")
print(tf.function(lambda: tf.strings.length(tf.constant("a tensor's " + "value")))().numpy())

try:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)
except KeyboardInterrupt:
    print("KeyboardInterrupt")

signal.signal(signal.SIGTERM, lambda *_: print("SIGTERM", tf.negative(1.0).numpy()))
os.kill(os.getpid(), signal.SIGTERM)

# OpenMP's runtime needs room in the static TLS block.
print("OpenMP", ctypes.CDLL("libgomp.so.1").omp_in_parallel())
with open("/proc/self/maps") as maps:
    files = {line.split()[-1] for line in maps}
print(sorted(file for file in files if "/libstdc++" in file or "/libz." in file))

sys.stdout.flush()
signal.signal(signal.SIGTERM, signal.SIG_DFL)
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(60)
