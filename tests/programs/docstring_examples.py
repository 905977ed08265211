"""Runs the examples in TensorFlow's and Keras's docstrings, and writes their outcomes as JSON."""

import doctest
import inspect
import json
import re
import sys

import numpy as np
import tensorflow as tf

keras = tf.keras
OWNERS = [
    *(tf, tf.math, tf.linalg, tf.nn, tf.strings, tf.ragged, tf.sparse, tf.image, tf.random),
    *(tf.data.Dataset, tf.Variable, tf.GradientTape, tf.RaggedTensor, tf.Tensor, tf.lookup),
    *(keras.layers, keras.losses, keras.metrics, keras.activations, keras.ops, keras.optimizers),
]
# These would reach beyond the process, or change it for the examples that follow.
UNSUITABLE = re.compile(
    r"http|grpc|service|get_file|/tmp|/path|tempfile|distribute|tf\.config|compat\.v1|timeit|"
    r"enable_|disable_|set_floatx|mixed_precision|while True"
)


class Outcomes(doctest.DocTestRunner):
    def __init__(self):
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        self.seen = []

    def report_success(self, out, test, example, got):
        self.seen.append("as documented")

    def report_failure(self, out, test, example, got):
        self.seen.append("printed otherwise")

    def report_unexpected_exception(self, out, test, example, exc_info):
        self.seen.append(exc_info[0].__name__)


outcomes = {}
for owner in OWNERS:
    for name in sorted(name for name in dir(owner) if not name.startswith("_")):
        member = inspect.getattr_static(owner, name, None)
        text = None if inspect.ismodule(member) else inspect.getdoc(getattr(owner, name, None))
        if not text or ">>>" not in text or UNSUITABLE.search(text):
            continue
        try:
            names = {"tf": tf, "np": np, "keras": keras}
            test = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
        except ValueError:
            continue
        keras.utils.set_random_seed(1)
        runner = Outcomes()
        runner.run(test)
        outcomes[f"{owner.__name__}.{name}"] = runner.seen
with open(sys.argv[1], "w") as file:
    json.dump(outcomes, file)
