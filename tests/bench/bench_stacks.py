"""What stacks, origins and the sampler cost, beside the same program untraced."""

import json
import statistics
import tempfile

import harness

ROUNDS = 3
PROGRAM = """
import glob, json, time
import tensorflow as tf

def sampler_seconds():
    for task in glob.glob("/proc/self/task/*"):
        if open(task + "/comm").read() == "tftrace-python\\n":
            return int(open(task + "/schedstat").read().split()[0]) / 1e9
    return 0

def best(work, rounds):
    times = []
    for _ in range(rounds):
        began = time.thread_time()
        work()
        times.append(time.thread_time() - began)
    return min(times)

def eager(depth, x=tf.ones(2)):
    if depth:
        return eager(depth - 1)
    for _ in range(1000):
        tf.raw_ops.Neg(x=x)

def chain(x):
    for _ in range(200):
        x = tf.raw_ops.Neg(x=x)
    return x

def trace():
    tf.function(chain).get_concrete_function(tf.ones(2))

figures = {"sampler in import, ms": sampler_seconds() * 1e3}
cpu, wall = sampler_seconds(), time.monotonic()
figures["eager op, us"] = best(lambda: eager(0), 60) * 1e3
figures["50 frames deep, us"] = best(lambda: eager(50), 60) * 1e3
figures["sampler in ops, %"] = (sampler_seconds() - cpu) / (time.monotonic() - wall) * 100
figures["tracing an op, us"] = best(trace, 15) / 200 * 1e6
print(json.dumps(figures))
"""
SETTINGS = {
    "untraced": None,
    "default": {},
    "TFTRACE_STACKS=1": {"TFTRACE_STACKS": 1},
}


def measure(options, script):
    command = [harness.python(), script]
    if options is None:
        return json.loads(harness.run(command).stdout)
    with tempfile.TemporaryDirectory() as folder:
        traced = harness.trace(command, folder, env={"TFTRACE_CONVERT": 0, **options})
    return json.loads(traced.stdout)


def main():
    results = {name: [] for name in SETTINGS}
    # AutoGraph needs the source in a file.
    with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
        script.write(PROGRAM)
        script.flush()
        for _ in range(ROUNDS):
            for name, options in SETTINGS.items():
                results[name].append(measure(options, script.name))
    print(f"{'median (range)':24}" + "".join(f"{name:>26}" for name in SETTINGS))
    for figure in results["untraced"][0]:
        columns = ([run[figure] for run in runs] for runs in results.values())
        cells = (f"{statistics.median(c):.2f} ({min(c):.2f}-{max(c):.2f})" for c in columns)
        print(f"{figure:24}" + "".join(f"{cell:>26}" for cell in cells))


if __name__ == "__main__":
    main()
