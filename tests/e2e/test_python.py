"""Python's side of a trace, on real TensorFlow: stacks, origins, tracing and gaps."""

import harness
import pytest
from marks import marks, of_kind, seconds, source, stack

PROGRAM = harness.PROGRAMS / "python_code.py"
AT = marks(PROGRAM)
# The program pauses for 0.3 s. A starved sampler may give some of that to a neighbour.
MOST_OF_A_PAUSE = 0.15


def record(environment, folder, *parts, **options):
    command = [harness.python(environment), PROGRAM, *parts]
    harness.trace(command, folder, env={"TFTRACE_CONVERT": 0, **options})
    return harness.convert(folder)


@pytest.fixture(scope="module")
def trace(tensorflow, tmp_path_factory):
    return record(tensorflow, tmp_path_factory.mktemp("python") / "recording")


def places(event):
    return [f"{file}:{line}" for _, file, line in stack(event)]


def named(events, name):
    found = [event for event in events if event["name"] == name]
    assert found, f"no {name} among {sorted({event['name'] for event in events})}"
    return found


def lane(trace, event):
    names = (e for e in trace["traceEvents"] if e.get("name") == "thread_name")
    return next(e["args"]["name"] for e in names if e["tid"] == event["tid"])


@pytest.mark.feature("Python stacks")
@pytest.mark.parametrize("op", ["Sinh", "Cosh", "Asinh"])
def test_an_eager_op_has_only_its_nearest_user_frame(trace, op):
    run = named(of_kind(trace, "eager"), op)[0]
    assert source(run) == AT[op.lower()]
    assert stack(run) == []


@pytest.mark.feature("Python stacks")
def test_a_function_run_has_its_whole_stack(trace):
    run = next(e for e in of_kind(trace, "function") if "first" in e["name"])
    assert places(run)[-3:-1] == [AT["call_first"], AT["main"]]
    assert "tensorflow" in stack(run)[0][1]


@pytest.mark.feature("Python stacks")
def test_a_session_run_has_its_whole_stack(trace):
    run = next(e for e in of_kind(trace, "session") if source(e) == AT["session_run"])
    assert stack(run)[0][0] == "_call_tf_sessionrun"


@pytest.mark.feature("Python stacks")
def test_the_stack_tells_validation_from_training(trace):
    runs = [e for e in harness.slices(trace, "Run") if source(e) == AT["fit"]]
    steps = {(e["args"]["phase"], e["args"]["batch_id"]) for e in runs if "phase" in e["args"]}
    phases = [phase for phase, _ in steps]
    assert (phases.count("train"), phases.count("eval")) == (2, 2)


def test_full_stacks_join_native_frames_to_python(tmp_path):
    trace = record(
        harness.DEFAULT_TENSORFLOW, tmp_path, "eager_ops", TFTRACE_STACKS=1, TFTRACE_SAMPLE=0
    )
    frames = stack(named(of_kind(trace, "eager"), "Sinh")[0])
    native = [function for function, _, line in frames if not line]
    assert any(name.startswith("TFE_Py_FastPathExecute_C(") for name in native)
    assert [function for function, _, _ in frames[len(native) :]][-3:] == [
        "eager_ops",
        "main",
        "<module>",
    ]
    assert not any("libtftrace" in file for _, file, _ in frames)
    assert of_kind(trace, "python") == []


@pytest.mark.feature("Origins of graph ops")
@pytest.mark.parametrize(
    ("op", "mark"),
    [
        ("Erf", "helper_erf"),
        ("Tan", "loop_tan"),
        ("Atan", "branch_atan"),
        ("Expm1", "map_expm1"),
        ("Lgamma", "session_lgamma"),
    ],
)
def test_a_graph_op_has_the_line_that_made_it(trace, op, mark):
    assert {source(event) for event in named(harness.slices(trace, "Op"), op)} == {AT[mark]}


@pytest.mark.feature("Origins of graph ops")
def test_an_origin_has_the_callers_too(trace):
    [op] = named(harness.slices(trace, "Op"), "Erf")
    assert places(op)[:2] == [AT["helper_erf"], AT["call_helper"]]
    assert [function for function, _, _ in stack(op)[:2]] == ["helper", "branches"]


@pytest.mark.feature("Origins of graph ops")
def test_equal_nodes_of_two_functions_keep_their_own_lines(trace):
    def lines(function):
        run = next(e for e in of_kind(trace, "function") if function in e["name"])
        ops = (e for e in harness.slices(trace, "Op") if e["args"].get("run") == run["args"]["run"])
        return sorted(source(op) or "" for op in ops if "MatMul" in op["name"])

    assert lines("first") == [AT["first_matmul"]]
    assert lines("second") == [AT["second_matmul"]]
    assert lines("both") == sorted([AT["first_matmul"], AT["second_matmul"]])


def test_a_window_has_origins_from_before_it_and_no_samples(tmp_path):
    trace = record(harness.DEFAULT_TENSORFLOW, tmp_path, "fit", TFTRACE_STEPS="train:1:2")
    assert AT["fit"] in {source(event) for event in harness.slices(trace, "Op")}
    assert AT["import"] not in {source(event) for event in of_kind(trace, "python")}


@pytest.mark.feature("tf.function tracing")
def test_a_retrace_says_which_shape_changed(trace):
    first, again = named(of_kind(trace, "tracing"), "by_shape")
    assert first["cat"] == "Compile"
    assert first["args"]["shapes"] == "float[64,2]"
    assert not {"changed", "retrace"} & set(first["args"])
    assert again["args"]["changed"] == "[64,2] to [40,2]"
    assert source(again) == AT["retrace"]


@pytest.mark.feature("tf.function tracing")
def test_only_needless_traces_count_as_retraces(trace):
    traces = of_kind(trace, "tracing")
    retraced = [event["name"] for event in traces if "retrace" in event["args"]]
    # Up to 2.4, a call from another function is traced anew.
    assert [name for name in retraced if name not in ("first", "second")] == [
        "by_shape",
        "by_value",
        "by_value",
    ]
    assert len(named(traces, "makes_a_variable")) == 2
    assert not any("changed" in event["args"] for event in named(traces, "by_value"))


@pytest.mark.feature("tf.function tracing")
def test_bodies_gradients_and_dataset_functions_are_not_traces(trace):
    words = ("cond", "while", "body", "forward", "backward", "Dataset", "scale")
    names = {event["name"] for event in of_kind(trace, "tracing")} - {"second", "fn_with_cond"}
    assert {"first", "both", "branches"} <= names
    assert [name for name in names if any(word in name for word in words)] == []


@pytest.mark.feature("Python in the gaps")
@pytest.mark.parametrize(
    ("mark", "names", "track"),
    [
        ("sleep", {"sleeps"}, "Python"),
        ("numpy", {"holds_the_gil"}, "Python"),
        ("loop", {"computes", "<listcomp>"}, "Python"),
        ("callback", {"on_epoch_end"}, "Python"),
        ("thread_sleep", {"on_a_thread"}, "Python, thread"),
        ("py_function", {"augment"}, "Python in ops"),
        ("generator", {"generate"}, "Python in ops"),
    ],
)
def test_a_gap_has_the_right_function_and_line(trace, mark, names, track):
    stretches = [event for event in of_kind(trace, "python") if source(event) == AT[mark]]
    assert seconds(stretches) > MOST_OF_A_PAUSE
    assert {event["name"] for event in stretches} <= names
    assert {lane(trace, event).rstrip("0123456789 ") for event in stretches} == {track}


@pytest.mark.feature("Python in the gaps")
def test_the_import_is_named(trace):
    imports = named(of_kind(trace, "python"), "import tensorflow")
    assert source(imports[0]) == AT["import"]


@pytest.mark.feature("Python in the gaps")
def test_no_gap_overlaps_a_run_or_another_gap(trace):
    main = named(of_kind(trace, "eager"), "Sinh")[0]["tid"]
    runs = [e for e in harness.slices(trace, "Run") if e["tid"] == main]
    gaps = [e for e in of_kind(trace, "python") if lane(trace, e) == "Python"]
    slack = 50  # microseconds
    for gap, following in zip(gaps, gaps[1:]):
        assert gap["ts"] + gap["dur"] <= following["ts"] + slack
    for run in runs:
        middle = run["ts"] + run["dur"] / 2
        assert not any(g["ts"] + slack < middle < g["ts"] + g["dur"] - slack for g in gaps)
