"""tf.data, compilation, XLA's thunks, memory and shapes, on real TensorFlow."""

import collections
from dataclasses import dataclass
from pathlib import Path

import environments
import harness
import pytest

PROGRAM = harness.PROGRAMS / "waits.py"
EVERYTHING = {"TFTRACE_CONVERT": 0, "TFTRACE_MEMORY": 1, "TFTRACE_SHAPES": 1}
NAP_US = 20_000
TIMER_TICK_US = 10_000
ELEMENTS = 12
ODD_BYTES = 4 * 123_457


@dataclass
class Run:
    stdout: str
    folder: Path
    trace: dict

    def slices(self, cat, ending="", **args):
        return [
            event
            for event in harness.slices(self.trace, cat)
            if event["name"].endswith(ending)
            and all(event.get("args", {}).get(key) == value for key, value in args.items())
        ]


@pytest.fixture(scope="module")
def waits(tensorflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits") / "recording"
    env = {**EVERYTHING, "XLA_FLAGS": f"--xla_dump_to={folder.parent / 'xla'}"}
    traced = harness.trace([harness.python(tensorflow), PROGRAM], folder, env=env)
    return Run(traced.stdout, folder, harness.convert(folder))


@pytest.fixture
def compilations(waits):
    if "no XLA" in waits.stdout:
        pytest.skip("this TensorFlow was built without XLA")
    return sorted(waits.slices("Compile", kind="xla"), key=lambda event: event["ts"])


@pytest.fixture
def thunks(waits, compilations, tensorflow):
    version = tensorflow.partition("-")[2]
    if version and tuple(map(int, version.split("."))) < (2, 19):
        pytest.skip("this XLA runs a cluster as one function, without thunks")
    return waits.slices("XLA")


def end(event):
    return event["ts"] + event["dur"]


def during(inner, outer):
    return outer["ts"] <= inner["ts"] and end(inner) <= end(outer) + 0.001


def inside(inner, outers):
    return any(inner["tid"] == outer["tid"] and during(inner, outer) for outer in outers)


def python_calls(waits):
    return [event for event in waits.slices("Op") if event["name"].endswith("PyFunc")]


def test_the_results_are_unchanged(waits, tensorflow):
    plain = harness.run([harness.python(tensorflow), PROGRAM])
    assert waits.stdout == plain.stdout


@pytest.mark.feature("tf.data")
def test_stages_nest_on_the_consumer_and_in_the_background(waits):
    ranges = waits.slices("Input", "::Map::Interleave::Range")
    path = ranges[0]["name"].split("::")
    depth = next(i for i, stage in enumerate(path) if stage.startswith("Batch")) + 1
    assert path[0] == "Iterator" and path[depth - 2] == "Prefetch"
    for length in range(len(path), depth, -1):
        outer = waits.slices("Input", "::".join(path[: length - 1]))
        inner = waits.slices("Input", "::".join(path[:length]))
        assert inner and all(inside(event, outer) for event in inner)
    first = ranges[0]["ts"]
    consumer = [e for e in waits.slices("Input", "::Prefetch") if e["ts"] <= first <= end(e)]
    assert consumer and consumer[0]["tid"] != ranges[0]["tid"]
    assert consumer[0]["args"]["run"] and ranges[0]["args"]["background"]


@pytest.mark.feature("tf.data")
def test_stage_names_have_no_indices_and_survive_reused_addresses(waits):
    counts = collections.Counter(event["name"] for event in waits.slices("Input"))
    assert not [name for name in counts if "[" in name]
    # Six inner datasets give two elements each, and five runs give three; then each ends.
    assert sum(n for name, n in counts.items() if "Interleave::FiniteRepeat" in name[-24:]) == 18
    assert sum(n for name, n in counts.items() if name.endswith("::Shard")) == 20
    assert sum(n for name, n in counts.items() if name.endswith("::Shard::Range")) >= 35
    assert sum(n for name, n in counts.items() if name.endswith("::Zip")) >= 20


@pytest.mark.feature("tf.data")
@pytest.mark.parametrize(
    ("stage", "args"),
    [
        ("FiniteTake::Map", {}),
        ("::Generator", {}),
        ("FiniteTake::ParallelMap", {"part": "function"}),
    ],
)
def test_time_in_python_lies_in_its_stage(waits, stage, args):
    stages = [
        event
        for event in waits.slices("Input", **args)
        if event["name"].removesuffix("V2").endswith(stage) and event["dur"] >= NAP_US
    ]
    naps = [event for event in python_calls(waits) if event["dur"] >= NAP_US]
    assert len([event for event in stages if any(during(nap, event) for nap in naps)]) >= ELEMENTS


@pytest.mark.feature("tf.data")
def test_the_outermost_stage_knows_the_batch_size(waits):
    sizes = [event["args"].get("batch_size") for event in waits.slices("Input") if "args" in event]
    assert [size for size in sizes if size] == [5, 5, 2]


@pytest.mark.feature("Grappler")
def test_grappler_runs_once_for_a_function(waits, tensorflow):
    names = [event["name"] for event in waits.slices("Compile", kind="grappler")]
    if "-1." in tensorflow:
        assert "tf_graph" in names
    else:
        assert names.count("optimized") == 1 and "Dataset_map_slow" in names


@pytest.mark.feature("XLA compilation")
def test_each_new_shape_is_compiled_and_explained(compilations):
    first, second = compilations
    assert first["name"] == second["name"] and first["name"] in ("clustered", "cluster_0")
    assert "float[640,512]" in first["args"]["shapes"] and "changed" not in first["args"]
    assert second["args"]["changed"] == "float[640,512] to float[400,512]"


@pytest.mark.feature("XLA compilation")
def test_a_compilation_includes_the_backend(waits, compilations):
    """The backend dumps each of its stages, and the files say when, up to a timer tick early."""
    base_ns = waits.trace["baseTimeNanoseconds"]
    dumps = (waits.folder.parent / "xla").iterdir()
    written = [(path.stat().st_mtime_ns - base_ns) / 1000 for path in dumps]
    for compilation in compilations:
        assert [time for time in written if compilation["ts"] <= time <= end(compilation)]
    for time in written:
        assert [e for e in compilations if e["ts"] - TIMER_TICK_US <= time <= end(e)]


@pytest.mark.feature("XLA thunks")
def test_every_call_of_a_cluster_shows_its_thunks(waits, thunks):
    calls = waits.slices("Run", "clustered")
    assert len(calls) == 3
    names = [
        sorted(e["name"] for e in thunks if during(e, call) and "part" not in e["args"])
        for call in calls
    ]
    assert names[0] and names[0] == names[1] and names[2]
    for thunk in thunks:
        (call,) = [call for call in calls if call["ts"] <= thunk["ts"] <= end(call)]
        assert thunk["args"]["run"] == call["args"]["run"] and "unfinished" not in thunk["args"]


@pytest.mark.feature("shapes")
@pytest.mark.parametrize(
    ("node", "shapes"),
    [
        ("spread", "float[1];int32[1]"),
        ("long", "float[123457];int32[]"),
        ("joined", "float[6,7];" * 6 + "int32[]"),
    ],
)
def test_ops_have_their_input_shapes(waits, node, shapes):
    ops = [e for e in waits.slices("Op") if e["args"]["name"] == node]
    assert [op["args"]["shapes"] for op in ops] == [shapes] * 2


@pytest.mark.feature("shapes")
def test_a_shape_of_high_rank_is_whole(waits):
    shapes = {event["args"].get("shapes", "") for event in waits.slices("Op")}
    assert any(text.startswith("float[1,2,1,3,1,1,7]") for text in shapes)


@pytest.fixture(scope="module")
def changes(waits):
    events = [e for e in waits.trace["traceEvents"] if e.get("ph") == "C" and "change" in e]
    return sorted(events, key=lambda event: event["ts"])


@pytest.mark.feature("memory")
def test_a_tensor_is_allocated_once_by_its_op_and_freed(changes):
    """It is large enough for oneDNN's allocator to pass it on to another."""
    odd = [event["change"] for event in changes if abs(event["change"]["bytes"]) == ODD_BYTES]
    assert [change["op_name"] for change in odd if change["bytes"] > 0] == ["spread", "long"] * 2
    assert sum(change["bytes"] for change in odd) == 0


@pytest.mark.feature("memory")
def test_no_address_is_allocated_twice_without_a_free(changes):
    live = set()
    for change in (event["change"] for event in changes):
        assert (change["address"] in live) == (change["bytes"] < 0)
        live ^= {change["address"]}
    assert len(changes) > 200 and len({event["name"] for event in changes}) == 1


def test_the_c_library_shows_its_waits_too(tmp_path):
    environments.make("libtensorflow")
    library = environments.prefix("libtensorflow") / "lib/libtensorflow.so"
    model, server = tmp_path / "model", tmp_path / "serve"
    harness.run([harness.python(), harness.PROGRAMS / "export_waits.py", model])
    harness.run(["cc", "-pthread", "-o", server, harness.ROOT / "tests/native/serve.c", "-ldl"])
    traced = harness.trace([server, model, library], tmp_path / "recording", env=EVERYTHING)
    run = Run(traced.stdout, traced.folder, harness.convert(traced.folder))
    assert len(run.slices("Input", "::FiniteTake::TensorSlice")) >= 100
    (compilation,) = run.slices("Compile", kind="xla")
    assert any(during(compilation, event) for event in run.slices("Run", fetches="y1"))
    assert all(op["args"]["shapes"].startswith("float[") for op in run.slices("Op", "Sin"))
    allocators = [e["change"].get("op") for e in run.trace["traceEvents"] if "change" in e]
    assert allocators.count("Sin") >= len(run.slices("Op", "Sin")) >= 50
