"""A recording made by any release opens, whole, in this one."""

import collections
import re
import tarfile

import harness
import pytest

FIXTURES = harness.ROOT / "tests/fixtures"
FORMAT = (harness.ROOT / "writer/format.h").read_text()
VERSIONS = range(1, int(re.search(r"TFT_FORMAT_VERSION (\d+)", FORMAT)[1]) + 1)


@pytest.fixture(params=VERSIONS)
def recording(request, tmp_path):
    with tarfile.open(FIXTURES / f"format-{request.param}.tar.gz") as archive:
        for member in archive:
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    return tmp_path, harness.load_json(FIXTURES / f"format-{request.param}.json")


def test_it_gives_what_it_gave_when_it_was_made(recording):
    folder, expected = recording
    trace = harness.convert(folder)
    counted = collections.Counter(event["cat"] for event in harness.slices(trace))
    assert counted == expected["slices"]
    assert trace["baseTimeNanoseconds"] == expected["baseTimeNanoseconds"]
    steps = harness.slices(trace, "Step")
    assert [
        [s["args"]["batch_id"], s["args"]["epoch"], s["ts"], s["dur"]] for s in steps
    ] == expected["steps"]
    squares = [op["args"] for op in harness.slices(trace, "Op") if op["name"] == "Mul"]
    assert any("train.py" in args.get("source", "") for args in squares)


def test_a_newer_format_is_refused_by_name(recording):
    header = next(recording[0].glob("*.tftrace"))
    data = bytearray(header.read_bytes())
    data[8] = 99
    header.write_bytes(data)
    done = harness.tftrace("convert", recording[0], "-o", "-", status=1)
    assert f"{header}: the recording has format 99" in done.stderr
