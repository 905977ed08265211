"""When the system fails the tracer, the program goes on and what was recorded can be read."""

import errno
import json
import random
import re
import shutil
import signal
import struct
import time

import harness
import hosts
import pytest
from hosts import HOST, NO_MERGE

SLICES = 1800  # a little over two chunks
NAMES = ("first", "parent", "child")
NO_SHARED_MMAP = f"shared:1+:{errno.ENODEV}"
NO_FALLOCATE = f"fallocate:1+:{errno.EOPNOTSUPP}"


def read_with_losses(folder):
    """The trace, and how many events it says were dropped."""
    done = harness.tftrace("convert", folder, "-o", "-")
    dropped = re.findall(r"([\d,]+) events were dropped", done.stderr)
    return json.loads(done.stdout), sum(int(count.replace(",", "")) for count in dropped)


def check_partial(folder, stderr, runs, cause):
    [warning] = hosts.warnings(stderr)
    assert cause in warning
    trace, dropped = read_with_losses(folder)
    kept = len(hosts.named(trace, "Neg"))
    assert 0 < kept < runs <= kept + dropped


def test_full_disk(tmp_path):
    script = (
        'mount -t tmpfs -o size=1m none "$1" && LD_PRELOAD=$3 TFTRACE_OUT=$1 "$4" run:30000 '
        '&& cp -r "$1" "$2"'
    )
    (tmp_path / "disk").mkdir()
    paths = (tmp_path / "disk", tmp_path / "copy", harness.LIBRARY, HOST)
    done = harness.run(hosts.in_namespaces(script, *paths))
    assert done.stdout == "sum -449985000\n"
    check_partial(tmp_path / "copy", done.stderr, 30000, "No space left")


def test_read_only_folder(tmp_path):
    script = 'mount -t tmpfs -o ro none "$1" && LD_PRELOAD=$2 TFTRACE_OUT=$1 "$3" run:5'
    done = harness.run(hosts.in_namespaces(script, tmp_path, harness.LIBRARY, HOST))
    [message] = hosts.messages(done.stderr)
    assert "Read-only file system" in message and done.stdout == "sum -10\n"


@pytest.mark.parametrize(
    ("prefix", "verb", "cause"),
    [
        (["prlimit", "--fsize=600000"], "sleep:0", "File too large"),
        ([], "no-descriptors", "Too many open files"),
    ],
)
def test_limits(tmp_path, prefix, verb, cause):
    done = harness.trace([*prefix, HOST, "run:1", verb, "run:29999"], tmp_path, env=NO_MERGE)
    check_partial(tmp_path, done.stderr, 30000, cause)


def test_limit_on_address_space(tmp_path):
    # Less room than a chunk needs, but a full chunk is unmapped before the next is mapped.
    done = hosts.trace_host(
        tmp_path, "run:50", "sleep:200", "no-memory:64", "run:20000", env=NO_MERGE
    )
    assert len(hosts.warnings(done.stderr)) <= 1
    trace, dropped = read_with_losses(tmp_path)
    assert len(hosts.named(trace, "Neg")) + dropped >= 20050


def test_file_size_limit_at_the_merge(tmp_path):
    done = harness.trace(["prlimit", "--fsize=0", HOST, "run:5"], tmp_path)
    [message] = hosts.messages(done.stderr)
    assert "File too large" in message and done.stdout == "sum -10\n"


@pytest.mark.parametrize("runs", [1, 20000])
def test_folder_deleted_meanwhile(tmp_path, runs):
    command = [HOST, "run:1", "wait", f"run:{runs}"]
    with hosts.running(command, harness.preload_environment(tmp_path / "out")) as host:
        host.await_waiting()
        shutil.rmtree(tmp_path / "out")
        _, stderr = host.finish()
    [message] = hosts.messages(stderr)
    assert f"{tmp_path}/out" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "faults",
    [NO_FALLOCATE, NO_SHARED_MMAP, f"{NO_FALLOCATE},{NO_SHARED_MMAP},flock:1+:{errno.ENOSYS}"],
)
def test_file_system_with_less_loses_nothing(tmp_path, faults):
    done = hosts.run_recorder(tmp_path, "work", SLICES, env={"TFTRACE_TEST_FAULTS": faults})
    assert "injected" in done.stdout and not hosts.warnings(done.stderr)
    assert len(hosts.messages(done.stderr)) == 1
    trace = harness.convert(tmp_path)
    assert [hosts.counts(trace, name) for name in NAMES] == [[SLICES]] * 3


def check_survived(folder, done, rule):
    warnings = hosts.warnings(done.stderr)
    assert done.stdout.endswith("done\n") and len(warnings) <= 1, (rule, warnings)
    if not hosts.headers(folder):
        assert warnings, rule
        return
    rows = harness.tftrace("convert", folder, "-o", "-")
    kept = sum(rows.stdout.count(f'"name":"{name}"') for name in NAMES)
    assert kept == 3 * SLICES or (warnings and kept < 3 * SLICES), (rule, kept)


@pytest.mark.parametrize("lasting", ["", "+"], ids=["once", "for good"])
@pytest.mark.parametrize(
    ("call", "error", "setting"),
    [
        ("mkdir", errno.EACCES, ""),
        ("open", errno.EMFILE, ""),
        ("rename", errno.EIO, ""),
        ("fstat", errno.EIO, ""),
        ("fallocate", errno.ENOSPC, ""),
        ("mmap", errno.ENOMEM, ""),
        ("pread", errno.EIO, ""),
        ("pwrite", errno.EIO, NO_FALLOCATE),
        ("pwrite", errno.EDQUOT, NO_SHARED_MMAP),
        ("flock", errno.ENOLCK, ""),
        ("madvise", errno.EINVAL, ""),
        ("getrlimit", errno.EPERM, ""),
        ("pthread_create", errno.EAGAIN, ""),
    ],
)
def test_each_system_call_fails_in_turn(tmp_path, call, error, setting, lasting):
    for nth in range(1, 200):
        folder, rule = tmp_path / "out", f"{call}:{nth}{lasting}:{error}"
        env = {"TFTRACE_TEST_FAULTS": f"{rule},{setting}"}
        done = hosts.run_recorder(folder, "work", SLICES, env=env, timeout=60)
        check_survived(folder, done, rule)
        shutil.rmtree(folder, ignore_errors=True)
        if f"injected {call}" not in done.stdout:
            break
    assert 1 < nth < 199


@pytest.mark.parametrize("seconds", [3600, -3600])
@pytest.mark.parametrize("tsc", [0, 1])
def test_clock_that_steps(tmp_path, seconds, tsc):
    env = {"TFTRACE_TEST_CLOCK_STEP": seconds, "TFTRACE_TSC": tsc}
    started = time.monotonic()
    hosts.run_recorder(tmp_path, "clock", 1000, env=env)
    lasted_us = (time.monotonic() - started) * 1e6
    trace = harness.convert(tmp_path)
    before, after = (hosts.named(trace, name) for name in ("before", "after"))
    assert len(before) == len(after) == 1000
    assert 290_000 < after[0]["ts"] - before[-1]["ts"] < lasted_us


def check_killed(folder, tally):
    # Two threads, each of which may have been killed between recording and counting.
    counts = struct.unpack("4Q", tally.read_bytes())
    begun, ended = sum(counts[0::2]), sum(counts[1::2])
    if not hosts.headers(folder):
        assert not begun
        return 0
    slices = harness.slices(harness.convert(folder), "User")
    finished = [each for each in slices if not each.get("args", {}).get("unfinished")]
    assert begun <= len(slices) <= begun + 2
    assert ended <= len(finished) <= ended + 2
    assert len(slices) - len(finished) <= 4
    return len(slices) - len(finished)


def test_200_runs_killed_at_random_moments(tmp_path):
    moments = random.Random(8)
    folder, tally = tmp_path / "out", tmp_path / "tally"
    unfinished = 0
    for _ in range(200):
        tally.write_bytes(bytes(32))
        microseconds = int(20_000 * moments.random() ** 2)
        hosts.run_recorder(folder, "killed", microseconds, tally, status=-signal.SIGKILL)
        unfinished += check_killed(folder, tally)
        shutil.rmtree(folder, ignore_errors=True)
    assert unfinished
