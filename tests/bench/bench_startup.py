"""What the preload adds to the start of a process, with and without TensorFlow."""

import os
import statistics
import tempfile
import time

import harness


def seconds_to_run(command, environment):
    started = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=quiet), 0)
    assert status == 0, command
    return time.perf_counter() - started


def compare(label, command, rounds, **settings):
    """Interleaves the two, so that a change in the machine's load falls on both."""
    command = [str(word) for word in command]
    plain = harness.clean_environment(TF_CPP_MIN_LOG_LEVEL=3)
    traced = {**plain, "LD_PRELOAD": str(harness.LIBRARY), **settings}
    pairs = [
        (seconds_to_run(command, plain), seconds_to_run(command, traced)) for _ in range(rounds)
    ]
    base = statistics.median(before for before, _ in pairs)
    low, added, high = statistics.quantiles(after - before for before, after in pairs)
    print(
        f"{label:20} {base * 1e3:8.2f} ms untraced, {added * 1e3:+7.2f} ms traced "
        f"({added / base:+.1%}; quartiles {low * 1e3:+.2f} and {high * 1e3:+.2f} ms)"
    )


def main():
    compare("/bin/true", ["/bin/true"], 500)
    compare("python -c pass", [harness.python(), "-c", "pass"], 100)
    with tempfile.TemporaryDirectory() as folder:
        script = "import os, tensorflow; os._exit(0)"
        compare("import tensorflow", [harness.python(), "-c", script], 7, TFTRACE_OUT=folder)


if __name__ == "__main__":
    main()
