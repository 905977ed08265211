"""Trains under the preload for a long time, and fails if the process or its recording grows.

    soak.py [MINUTES]

The recording is kept small, so that it wraps many times. The second third of the run is compared
with the last, which leaves the first for warming up.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

SAMPLES = 90
MAX_SIZE_MB = 16
# What TensorFlow and Python vary by on their own.
ALLOWED_GROWTH = {"resident MB": 16, "descriptors": 2, "mappings": 24, "threads": 6, "disk MB": 1}


def sample(pid, folder):
    process = Path(f"/proc/{pid}")
    status = (process / "status").read_text()
    return {
        "resident MB": int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024,
        "descriptors": len(list((process / "fd").iterdir())),
        "mappings": len((process / "maps").read_text().splitlines()),
        "threads": int(re.search(r"Threads:\s*(\d+)", status)[1]),
        "disk MB": sum(path.stat().st_size for path in folder.iterdir()) / 2**20,
    }


def soak(minutes, folder):
    env = harness.preload_environment(folder, TFTRACE_MAX_SIZE=f"{MAX_SIZE_MB}M")
    command = [harness.python(), harness.PROGRAMS / "train_forever.py"]
    with subprocess.Popen(
        command, env=harness.clean_environment(**env), stdin=subprocess.PIPE
    ) as job:
        samples = []
        for _ in range(SAMPLES):
            time.sleep(minutes * 60 / SAMPLES)
            samples.append(sample(job.pid, folder))
    failed = job.returncode != 0 or samples[-1]["disk MB"] > MAX_SIZE_MB
    for name, allowed in ALLOWED_GROWTH.items():
        middle, last = (
            statistics.median(each[name] for each in samples[start : start + SAMPLES // 3])
            for start in (SAMPLES // 3, SAMPLES * 2 // 3)
        )
        failed |= last - middle > allowed
        print(f"{name:12} {middle:8.1f} then {last:8.1f}{'  GREW' * (last - middle > allowed)}")
    steps = harness.report(folder, "steps")["rows"]
    print(f"{len(steps)} steps kept, the last numbered {max(s['batch_id'] for s in steps)}")
    return failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(soak(float(sys.argv[1]) if sys.argv[1:] else 30, Path(name)))
