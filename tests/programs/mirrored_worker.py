"""One of two MultiWorkerMirroredStrategy workers: mirrored_worker.py INDEX PORT PORT."""

import json
import os
import sys

import tensorflow as tf

os.environ["TF_CONFIG"] = json.dumps(
    {
        "cluster": {"worker": ["127.0.0.1:" + port for port in sys.argv[2:]]},
        "task": {"type": "worker", "index": int(sys.argv[1])},
    }
)
strategy = tf.distribute.MultiWorkerMirroredStrategy()


@tf.function
def step():
    def add_up():
        return tf.distribute.get_replica_context().all_reduce("sum", tf.ones([1000]))

    return strategy.run(add_up)


for _ in range(10):
    total = step()
print(total.numpy()[0])
