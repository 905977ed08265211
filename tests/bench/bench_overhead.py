"""What recording costs a program: time per op and per step, disk and memory.

Traced and untraced workers stay alive side by side and take short rounds in turn. Two processes
differ by a few percent whatever they run, so steps are also timed within the traced process,
recording against paused. Each figure is a median of paired rounds, with its 95% interval.
"""

import argparse
import contextlib
import math
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import harness

GRAPH_ROUND_OPS = 50_000
EAGER_ROUND_OPS = 2_000
WORKLOADS = harness.PROGRAMS / "workloads.py"


def middle(values, unit, digits=1):
    ordered = sorted(values)
    margin = max(0, math.floor(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))))
    low, median, high = ordered[margin], statistics.median(ordered), ordered[-1 - margin]
    return f"{median:.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


def show(name, text):
    print(f"  {name:38}{text}", flush=True)


class Worker:
    def __init__(self, env, launcher=()):
        self.process = subprocess.Popen(
            [*launcher, harness.python(), WORKLOADS],
            env=harness.clean_environment(**env),
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.pid = int(self.process.stdout.readline())

    def time(self, request):
        print(request, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def time_when(self, verb, request):
        harness.tftrace(verb, self.pid)
        return self.time(request)

    def resident_mb(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024

    def close(self):
        self.process.communicate()


def tracing(folder):
    return harness.preload_environment(folder, TFTRACE_CONVERT=0)


def in_turn(rounds, *timers):
    """A row of times for each round. The order turns round, so that drift favours nobody."""
    rows = []
    for index in range(rounds):
        order = list(enumerate(timers))[:: 1 if index % 2 else -1]
        rows.append([seconds for _, seconds in sorted((i, timer()) for i, timer in order)])
    return rows


def added_ns(rows, ops):
    return [(with_it - without) / ops * 1e9 for without, with_it in rows]


def added_percent(rows):
    return [(with_it / without - 1) * 100 for without, with_it in rows]


def against_paused(traced, workload, rounds):
    rows = in_turn(
        rounds,
        lambda: traced.time_when("stop", workload),
        lambda: traced.time_when("start", workload),
    )
    harness.tftrace("start", traced.pid)
    return rows


def against_untraced(plain, traced, workload, rounds):
    return in_turn(rounds, lambda: plain.time(workload), lambda: traced.time(workload))


def per_op(plain, traced, rounds):
    print("Added to each op of a graph of 1,000 tiny ops")
    ours = added_ns(against_untraced(plain, traced, "graph", 4 * rounds), GRAPH_ROUND_OPS)
    show("tftrace, against an untraced process", middle(ours, " ns"))
    ours = added_ns(against_paused(traced, "graph", 2 * rounds), GRAPH_ROUND_OPS)
    show("tftrace, against itself paused", middle(ours, " ns"))
    for name, without, with_it, count in [
        ("tf.profiler at level 3", "graph", "graph profiler", rounds // 3),
        ("FULL_TRACE with timeline.py", "session", "full_trace", 3),
    ]:
        rows = in_turn(count, lambda a=without: plain.time(a), lambda b=with_it: plain.time(b))
        theirs = added_ns(rows, GRAPH_ROUND_OPS)
        ratio = statistics.median(theirs) / statistics.median(ours)
        show(name, f"{middle(theirs, ' ns', 0)}: {ratio:.0f} times as much")


def per_step(plain, traced, rounds):
    print(f"{'Added to a workload':40}{'against paused':26}against untraced")
    for workload in ("xor", "cnn", "transformer", "eager"):
        paused = middle(added_percent(against_paused(traced, workload, rounds)), "%")
        untraced = middle(added_percent(against_untraced(plain, traced, workload, rounds)), "%")
        show(workload, f"{paused:26}{untraced}")


def empty_op(threads, env):
    lines = harness.run([harness.BUILD / "tests/native/static", threads], env=env).stdout.split()
    return statistics.mean(map(float, lines[0::2])), statistics.mean(map(float, lines[1::2]))


def hook_alone(folder):
    print("The hook alone, around an empty op of a stand-in runtime")
    cases = {
        "recording": (1, tracing(folder)),
        "recording, two threads at once": (2, tracing(folder)),
        "paused": (1, {**tracing(folder), "TFTRACE_PAUSED": 1}),
    }
    added = {name: [] for name in [*cases, "two clock reads"]}
    for _ in range(7):
        for name, (threads, env) in cases.items():
            bare, clock = empty_op(threads, {})
            added[name].append(empty_op(threads, env)[0] - bare)
        added["two clock reads"].append(clock)
    for name, values in added.items():
        show(name, middle(values, " ns"))


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def footprint(folder, millions):
    print("Disk and memory")
    with (
        contextlib.closing(Worker({})) as plain,
        contextlib.closing(Worker(tracing(folder))) as traced,
    ):
        for _ in range(20):
            plain.time("graph")
        done = 0
        for target in millions:
            while done < target * 1e6:
                traced.time("graph")
                done += GRAPH_ROUND_OPS
            added = traced.resident_mb() - plain.resident_mb()
            show(
                f"{target} million graph ops",
                f"{added:.1f} MB more resident, {size_of(folder) / done:.2f} bytes an op",
            )
        before = size_of(folder)
        for _ in range(49):
            traced.time("eager")
        show("an eager op", f"{(size_of(folder) - before) / (50 * EAGER_ROUND_OPS):.0f} bytes")


def count_instructions(folder):
    """Under callgrind, which counts the library's instructions apart from the program's."""
    print("The library's share of all instructions")
    counts = folder / "callgrind"
    launcher = [
        "valgrind",
        "--tool=callgrind",
        "--instr-atstart=no",
        f"--callgrind-out-file={counts}",
    ]
    launcher += ["--compress-strings=no", "--fair-sched=yes"]
    # Under valgrind every gap is long enough to be sampled.
    env = {**tracing(folder / "recording"), "TFTRACE_SAMPLE": 0}
    with contextlib.closing(Worker(env, launcher)) as worker:
        for index, workload in enumerate(("xor", "eager")):
            worker.time(workload)
            harness.run(["callgrind_control", "-i", "on", worker.pid])
            worker.time(workload)
            harness.run(["callgrind_control", "-d", worker.pid])
            harness.run(["callgrind_control", "-i", "off", worker.pid])
            show(workload, f"{library_share(Path(f'{counts}.{index + 1}')):.2%}")


def library_share(path):
    ours = total = 0
    in_library = is_call = False
    for line in path.read_text().splitlines():
        if line.startswith("ob="):
            in_library = "libtftrace" in line
        elif re.match(r"[-+*\d]\S* \d+$", line) and not is_call:
            total += int(line.split()[1])
            ours += int(line.split()[1]) * in_library
        is_call = line.startswith("calls=")
    return ours / total


def main():
    parts = ["time", "hook", "footprint"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=f"{parts}, or instructions")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
            folder = Path(name)
            if part == "time":
                plain = stack.enter_context(contextlib.closing(Worker({})))
                traced = stack.enter_context(contextlib.closing(Worker(tracing(folder))))
                per_op(plain, traced, options.rounds)
                per_step(plain, traced, options.rounds)
            elif part == "hook":
                hook_alone(folder)
            elif part == "footprint":
                footprint(folder, options.millions)
            else:
                count_instructions(folder)


if __name__ == "__main__":
    main()
