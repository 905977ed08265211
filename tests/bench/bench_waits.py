"""What a tf.data stage, an XLA thunk and an annotation cost, beside tf.profiler.

Each process times the same work many times and keeps its fastest round.
"""

import json
import tempfile

import harness

PROGRAM = harness.PROGRAMS / "waits_cost.py"
ROUNDS = 3


def measure(mode):
    with tempfile.TemporaryDirectory() as folder:
        command = [harness.python(), PROGRAM, *([folder] if mode == "tf.profiler" else [])]
        env = {"TFTRACE_CONVERT": 0, "TFTRACE_PAUSED": int(mode == "paused")}
        if mode in ("tftrace", "paused"):
            return json.loads(harness.trace(command, folder, env=env).stdout)
        return json.loads(harness.run(command).stdout)


def main():
    modes = ("untraced", "paused", "tftrace", "tf.profiler")
    rounds = [{mode: measure(mode) for mode in modes} for _ in range(ROUNDS)]
    print(f"{'ns for each':24}" + "".join(f"{mode:>20}" for mode in modes))
    for work in rounds[0]["untraced"]:
        cells = [sorted(figures[mode][work] for figures in rounds) for mode in modes]
        print(f"{work:24}" + "".join(f"{f'{c[0]:.0f} to {c[-1]:.0f}':>20}" for c in cells))


if __name__ == "__main__":
    main()
