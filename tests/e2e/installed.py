"""Runs make on the checkout, and checks that an installed tftrace works."""

import os
import shutil

import harness

EXAMPLE = harness.ROOT / "docs/examples/xor.py"
EXAMPLE_STEPS = 313
VERSION = harness.tftrace("--version").stdout.split()[1]
MAKE = ["make", "-sC", harness.ROOT, f"BUILD={os.path.relpath(harness.BUILD, harness.ROOT)}"]
# The make that runs the tests has nothing to say to those that they run.
NO_PARENT_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": "0"}


def make(*arguments, env=None, **options):
    return harness.run([*MAKE, *arguments], env={**NO_PARENT_MAKE, **(env or {})}, **options)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def path_with(*folders):
    """A PATH with those, and a `python` that has TensorFlow."""
    return os.pathsep.join(map(str, [*folders, harness.python().parent, "/usr/bin", "/bin"]))


def train_in(folder, command, **env):
    """Runs a command that traces the example as train.py, and checks the trace that it leaves."""
    folder.mkdir(exist_ok=True)
    shutil.copy(EXAMPLE, folder / "train.py")
    harness.run(command, cwd=folder, env=env)
    assert_traced(folder)


def assert_traced(folder):
    trace = harness.load_json(folder / "tftrace-latest/trace.json.gz")
    ops = [event for event in harness.slices(trace) if "op" in event.get("args", {})]
    assert {op["args"].get("batch_id") for op in ops} >= set(range(EXAMPLE_STEPS))
