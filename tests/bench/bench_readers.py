"""Converts a large Chrome trace and a large RunMetadata, beside Python just loading the trace."""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import made_profiles as made
from bench_xplane import convert, measure

LOAD = "import json, sys; json.load(open(sys.argv[1]))"


def write_timeline(path, count):
    with open(path, "w") as file:
        file.write('{"traceEvents": [\n')
        for pid, name in enumerate(["Allocators", f"{made.GPU} Compute"]):
            label = made.event("M", "process_name", 0, pid, args={"name": name})
            file.write(json.dumps(label) + ",\n")
        for index in range(count):
            args = {"name": f"layer_{index % 500}/MatMul", "op": "MatMul", "input0": "x"}
            op = made.event("X", "MatMul", made.START_US + 9 * index, dur=7, cat="Op", args=args)
            file.write(json.dumps(op, indent=4) + ",\n")
        file.write("{}]}")


def write_run_metadata(path, count):
    nodes = (
        made.node(f"n{index % 500}", made.START_US + 9 * index, 7, "n = MatMul(x, kernel)")
        for index in range(count)
    )
    path.write_bytes(made.run_metadata({made.GPU: nodes}))


def show(title, path, result):
    size, (seconds, peak) = path.stat().st_size / 1e6, result
    print(f"  {title:22} {size:5.0f} MB in {seconds:5.2f} s, using {peak:5.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=1_000_000)
    count = parser.parse_args().ops
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        print(f"{count} ops")
        write_timeline(path, count)
        show("tftrace, timeline JSON", path, convert(path, os.devnull))
        show("Python's json.load", path, measure([sys.executable, "-c", LOAD, path], os.devnull))
        # Apart, because a command's peak memory includes that of the process that starts it.
        writer = multiprocessing.Process(target=write_run_metadata, args=(path, count))
        writer.start()
        writer.join()
        show("tftrace, RunMetadata", path, convert(path, os.devnull))


if __name__ == "__main__":
    main()
