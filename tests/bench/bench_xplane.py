"""Converts generated xplanes: a huge one for memory, and a large one against xprof for speed."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import xplanes

MOST_MEGABYTES = 256
LEAST_SPEEDUP = 10

# What people paste into a script today. Its limit on events is lifted, as tftrace has none.
XPROF = """
import os, sys
os.environ["TF_PROFILER_TRACE_VIEWER_MAX_EVENTS"] = str(2**30)
from xprof.convert import raw_to_tool_data
text, _ = raw_to_tool_data.xspace_to_tool_data([sys.argv[1]], "trace_viewer", {})
sys.stdout.write(text)
"""


def measure(command, output):
    """Seconds on the wall clock, and peak resident megabytes."""
    start = time.perf_counter()
    with open(output, "wb") as file, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=file, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            errors.seek(0)
            sys.exit(f"{command[0]} failed:\n{errors.read().decode(errors='replace')}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def convert(path, output):
    return measure([harness.COMMAND, "convert", path, "-o", "-"], output)


def generate(folder, megabytes):
    path = Path(folder, "trainer.xplane.pb")
    steps = xplanes.write_training(path, size=megabytes * 10**6)
    print(f"{path.stat().st_size / 1e6:.0f} MB of xplane, {steps} steps on a GPU")
    return path


def bench_memory(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = convert(generate(folder, megabytes), os.devnull)
    print(f"  tftrace {seconds:6.2f} s {peak:6.0f} MB    (aim: under {MOST_MEGABYTES} MB)")


def bench_speed(megabytes):
    with tempfile.TemporaryDirectory() as folder:
        path, output = generate(folder, megabytes), Path(folder, "trace.json")
        times = []
        for name, run in (
            ("tftrace", lambda: convert(path, output)),
            ("xprof", lambda: measure([sys.executable, "-c", XPROF, path], output)),
        ):
            seconds, peak = run()
            size = output.stat().st_size / 1e6
            print(f"  {name:7} {seconds:6.2f} s {peak:6.0f} MB    {size:.0f} MB of JSON")
            output.unlink()
            times.append(seconds)
    print(f"  {times[1] / times[0]:.1f} times as fast    (aim: {LEAST_SPEEDUP})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory-mb", type=int, default=1000, help="0 skips it")
    parser.add_argument("--speed-mb", type=int, default=100, help="0 skips it")
    options = parser.parse_args()
    if options.memory_mb:
        bench_memory(options.memory_mb)
    if options.speed_mb:
        bench_speed(options.speed_mb)


if __name__ == "__main__":
    main()
