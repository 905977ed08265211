"""The program's own annotations appear, and its own profilers see what they saw without us."""

import json
from dataclasses import dataclass
from pathlib import Path

import harness
import pytest

PROGRAM = harness.PROGRAMS / "own_profiler.py"


@dataclass
class Run:
    seen: dict
    folder: Path
    trace: dict


@pytest.fixture(scope="module")
def run(tensorflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotations")
    command = [harness.python(tensorflow), PROGRAM, folder / "logs"]
    traced = harness.trace(command, folder / "recording", env={"TFTRACE_CONVERT": 0})
    return Run(json.loads(traced.stdout), traced.folder, harness.convert(traced.folder))


@pytest.fixture
def annotations(run):
    if "first" not in run.seen:
        pytest.skip("TensorFlow 1 has no tf.profiler.experimental")
    by_name = {}
    for event in sorted(harness.slices(run.trace, "User"), key=lambda event: event["ts"]):
        by_name.setdefault(event["name"], []).append(event)
    return by_name


def during(inner, outer):
    return outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


@pytest.fixture(scope="module")
def untraced(tensorflow, tmp_path_factory):
    command = [harness.python(tensorflow), PROGRAM, tmp_path_factory.mktemp("untraced")]
    return json.loads(harness.run(command).stdout)


@pytest.mark.feature("the program's own profiler")
@pytest.mark.parametrize("profile", ["full_trace", "first", "second", "callback"])
def test_own_profilers_see_the_same(run, untraced, profile):
    if profile not in untraced:
        pytest.skip("this environment has no tf.profiler.experimental, or no TensorBoard")
    assert run.seen[profile] and run.seen[profile] == untraced[profile]


@pytest.mark.feature("the program's own profiler")
def test_an_op_under_full_trace_is_in_both(run):
    ops = [event["args"]["name"] for event in harness.slices(run.trace, "Op")]
    assert ops.count("in_session") == 1 and "in_session" in run.seen["full_trace"]


@pytest.mark.feature("annotations")
@pytest.mark.parametrize("name", ["before", "first", "second", "after"])
def test_the_trace_is_whole_around_the_own_profiler(run, annotations, name):
    ops = [e for e in harness.slices(run.trace, "Op") if e["args"]["name"].endswith("doubled")]
    assert [event["args"]["step_num"] for event in annotations[name]] == [0, 1, 2]
    for event in annotations[name]:
        assert event["args"]["late"] == 1
        assert len([op for op in ops if during(op, event)]) == 1


@pytest.mark.feature("annotations")
def test_only_the_programs_annotations_appear(annotations):
    counts = {name: len(events) for name, events in annotations.items() if "request" not in name}
    del counts["(too many names)"]
    around = dict.fromkeys(["before", "first", "second", "after"], 3)
    odd = {"outer": 1, "inner": 1, "many": 2000, "handed over": 1, "crossing": 2}
    assert counts == {**around, **odd}


@pytest.mark.feature("annotations")
def test_metadata_becomes_args_but_tensors_do_not(annotations):
    (outer,), (inner,) = annotations["outer"], annotations["inner"]
    assert outer["tid"] == inner["tid"] and during(inner, outer) and inner["dur"] >= 19_000
    args = outer["args"]
    assert (args["rate"], args["text"], args["count"]) == ("0.0001", 'a "b"', -7)
    assert "tensor" not in args


@pytest.mark.feature("annotations")
def test_annotations_that_cross_get_separate_lanes(annotations):
    first, second = annotations["crossing"]
    assert first["tid"] != second["tid"]


@pytest.mark.feature("annotations")
def test_step_numbers_define_nothing(run, annotations):
    assert [event["args"]["step_num"] for event in annotations["many"]] == list(range(2000))
    (header,) = run.folder.glob("*.tftrace")
    assert header.read_bytes().count(b"step_num") == 1


@pytest.mark.feature("annotations")
def test_names_without_end_are_bounded_and_counted(run, annotations):
    named = len([name for name in annotations if "request" in name])
    unnamed = len(annotations["(too many names)"])
    assert named <= 10_000 and named + unnamed == 10_100
    assert any(str(unnamed) in str(warning) for warning in run.trace["warnings"])
