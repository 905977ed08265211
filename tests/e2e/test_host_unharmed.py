"""Whatever a program does, it prints and ends the same with the preload as without."""

import ctypes.util
import os
import re
import shutil
import signal

import harness
import hosts
import pytest
from hosts import HOST, NO_MERGE

GLIBC = {"libc.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}


def compare(folder, command, status=0, preload=None, plain_preload=""):
    """Runs both ways, and returns the traced run."""
    plain = harness.run(command, status=status, env={"LD_PRELOAD": plain_preload}, timeout=300)
    env = {"LD_PRELOAD": preload or harness.LIBRARY, **NO_MERGE}
    traced = harness.trace(command, folder, status=status, env=env, timeout=300)
    assert traced.stdout == plain.stdout
    assert not hosts.warnings(traced.stderr)
    return traced


def count_ops(folder):
    return len(hosts.named(harness.convert(folder), "Neg"))


@pytest.mark.parametrize(
    ("verbs", "printed", "ops"),
    [
        ("run:2 throw run:3", "caught thrown in a kernel", 5),
        ("run:2 cancel run:3", "cancelled", 5),
        ("run:2 unwind", "unwound to main", 2),
        ("run:2 errno", "errno 33 after the op\nerrno 34 inside the op", 2),
        ("which:_ZSt9terminatev which:deflate run:1", "/libtensorflow/lib/", 1),
        ("threads:3000", "", 3001),
        ("sigwait run:2 sleep:300", "got signal 10", 2),
        ("run:2 chdir:/ run:20000", "", 20002),
    ],
)
def test_same_output_and_every_op(tmp_path, verbs, printed, ops):
    assert printed in compare(tmp_path, [HOST, *verbs.split()]).stdout
    assert count_ops(tmp_path) == ops
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 4 << 20


def test_steps_go_on_after_an_exception(tmp_path):
    hosts.trace_host(tmp_path, "run:2", "throw", "run:3")
    ops = hosts.named(hosts.merged(tmp_path), "Neg")
    assert [op["args"]["batch_id"] for op in ops] == [0, 1, 2, 3, 4]


def test_500_forks_while_threads_run_ops(tmp_path):
    hosts.trace_host(tmp_path, "background:4", "forks:500", "join", env=NO_MERGE, timeout=300)
    assert len(hosts.headers(tmp_path)) == 1
    assert count_ops(tmp_path) > 4


def test_500_children_record_only_their_own_events(tmp_path):
    hosts.run_recorder(tmp_path, "forks", 500, timeout=300)
    trace = harness.convert(tmp_path)
    assert hosts.counts(trace, "child") == [3] * 500
    assert hosts.counts(trace, "fork") == [500]
    assert len(hosts.counts(trace, "parent")) == 1


def test_exit_while_ops_run(tmp_path):
    hosts.trace_host(tmp_path, "background:4", "sleep:100", "exit:6", status=6)
    assert hosts.counts(hosts.merged(tmp_path))[0] > 4


def test_fork_and_exit_in_a_signal_handler(tmp_path):
    for attempt in range(10):
        hosts.run_recorder(tmp_path, "handler", 1000 + attempt * 77, timeout=60)
    assert hosts.counts(harness.convert(tmp_path), "first") == [10] * 10


def test_main_thread_may_leave_first(tmp_path):
    # No session: TensorFlow's own threads would keep the process alive.
    compare(tmp_path, [HOST, "which:TF_Version", "pthread_exit"])


def test_closed_descriptors_are_not_written(tmp_path):
    victim = tmp_path / "victim"
    hosts.trace_host(tmp_path / "out", "run:2", f"reuse:{victim}", "run:20000", "sleep:300")
    assert victim.read_bytes() == b""
    assert hosts.counts(hosts.merged(tmp_path / "out")) == [20002]


def test_daemon(tmp_path):
    # The parent leaves by _exit, and the child has no terminal and is in the root folder.
    harness.trace([HOST, "daemon", "reuse:/dev/null", "run:7"], "out", cwd=tmp_path)
    hosts.wait_until((tmp_path / "out/trace.json.gz").exists, "the daemon's trace")
    assert hosts.counts(hosts.merged(tmp_path / "out")) == [7]


@pytest.mark.parametrize("verb", [f"exit-on:{signal.SIGCHLD}", f"ignore:{signal.SIGCHLD}"])
def test_merging_leaves_sigchld_alone(tmp_path, verb):
    done = hosts.trace_host(tmp_path, verb, "run:5", "exit:3", status=3)
    assert done.stdout == "sum -10\n"
    assert "not merged" not in done.stderr
    assert hosts.counts(hosts.merged(tmp_path)) == [5]


def test_stderr_that_nobody_reads(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = {"TFTRACE_MISSPELT": "1"}
    hosts.trace_host(tmp_path, "sleep:1", env=env, capture_output=False, stderr=writer)
    os.close(writer)
    assert (tmp_path / "trace.json.gz").exists()


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
@pytest.mark.parametrize("order", ["{other}:{ours}", "{ours} {other}"])
def test_other_allocators(tmp_path, allocator, order):
    other = ctypes.util.find_library(allocator) or pytest.skip(f"{allocator} is not installed")
    other += f":{hosts.FOLDER}/libearly.so"
    preload = order.format(other=other, ours=harness.LIBRARY)
    done = compare(tmp_path, [HOST, "run:5", "which:malloc"], 0, preload, other)
    assert re.search(rf"malloc is in \S*{allocator}", done.stdout)
    assert "TensorFlow found\nCUDA missing\nsum -3\n" in done.stdout
    assert count_ops(tmp_path) == 3 + 5


def test_lookups_in_a_constructor_while_another_thread_waits_for_the_loader(tmp_path):
    command = [hosts.FOLDER / "slow_loading", hosts.FOLDER / "libslow_loading.so"]
    done = harness.run(command, env=hosts.PRELOAD, cwd=tmp_path, timeout=120)
    assert done.stdout == "1000 found\n"


@pytest.mark.parametrize("name", ["libtftrace.so", "tracer.so"])
def test_library_preloaded_twice(tmp_path, name):
    copy = shutil.copy(harness.LIBRARY, tmp_path / name)
    env = {"LD_PRELOAD": f"{copy}:{harness.LIBRARY}:{harness.LIBRARY}", "PATH": harness.BUILD}
    done = hosts.trace_host(tmp_path / "out", "run:5", env=env)
    assert hosts.counts(hosts.merged(tmp_path / "out")) == [5]
    assert hosts.merges(done.stderr) == 1


def test_library_loaded_late(tmp_path):
    script = f"import ctypes; ctypes.CDLL('{harness.LIBRARY}'); print('loaded')"
    done = harness.run(["python3", "-c", script], cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("loaded\n", "")


def test_library_needs_and_exports_little():
    def inspect(*flags):
        return harness.run(["readelf", "--wide", *flags, harness.LIBRARY]).stdout

    assert set(re.findall(r"\(NEEDED\).*\[(.*)\]", inspect("--dynamic"))) <= GLIBC
    assert re.findall(r"(?:GLOBAL|WEAK) +\w+ +\d+ (\S+)", inspect("--dyn-syms")) == ["dlsym"]
    assert int(re.search(r"TLS +(?:0x\w+ ){4}(0x\w+)", inspect("--segments"))[1], 16) <= 512


@pytest.mark.feature("signals and errors")
def test_python_program(tmp_path, tensorflow):
    command = ["env", "--default-signal=INT", harness.python(tensorflow)]
    done = compare(tmp_path, [*command, harness.PROGRAMS / "unruly.py"], -signal.SIGTERM)
    assert done.stdout.startswith(
        "InvalidArgumentError\n" * 2 + "16\nKeyboardInterrupt\nSIGTERM -1.0\nOpenMP 0\n"
    )
    assert count_ops(tmp_path) == 1
    assert not any(b"a tensor's value" in file.read_bytes() for file in tmp_path.iterdir())
