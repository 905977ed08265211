"""Runs the tests of each feature on several TensorFlows, and prints the table of what held.

    python3 tests/matrix.py [ENVIRONMENT...]

Outcomes are kept in the build folder, so the table also covers environments run earlier.
"""

import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import environments

ROOT = Path(__file__).resolve().parents[1]
OUTCOMES = ROOT / os.environ.get("TFTRACE_TEST_BUILD", "build") / "matrix"
VERSIONS = [name for name, each in environments.ENVIRONMENTS.items() if each.tensorflow]


def run(version):
    OUTCOMES.mkdir(parents=True, exist_ok=True)
    log = OUTCOMES / version
    log.write_text("")
    pytest = [environments.prefix("tools") / "bin/pytest", "-c", "tests/pytest.ini", "-q"]
    env = {**os.environ, "TFTRACE_TEST_TENSORFLOW": version, "TFTRACE_TEST_OUTCOMES": str(log)}
    selection = ["-m", "feature", "-k", version, "--tb=short", "tests/e2e"]
    return subprocess.run([*pytest, *selection], cwd=ROOT, env=env).returncode


def verdict(outcomes):
    if "failed" in outcomes:
        return "FAILS"
    if "passed" in outcomes:
        return "part" if "skipped" in outcomes else "yes"
    return "no"


def print_table():
    outcomes = collections.defaultdict(set)
    versions = [version for version in VERSIONS if (OUTCOMES / version).exists()]
    for version in versions:
        for line in (OUTCOMES / version).read_text().splitlines():
            _, feature, outcome = json.loads(line)
            outcomes[feature, version].add(outcome)
    print("| | " + " | ".join(versions) + " |")
    print("|---" * (len(versions) + 1) + "|")
    for feature in sorted({feature for feature, _ in outcomes}, key=str.lower):
        cells = [verdict(outcomes[feature, version]) for version in versions]
        print(f"| {feature} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    statuses = [run(version) for version in sys.argv[1:] or VERSIONS]
    print_table()
    sys.exit(any(statuses))
