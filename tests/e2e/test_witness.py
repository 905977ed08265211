"""Code that others wrote ends the same way with the preload as without."""

import harness


def test_tensorflows_and_kerass_own_examples_have_the_same_outcomes(tmp_path):
    command = [harness.python(), harness.PROGRAMS / "docstring_examples.py"]
    everything = {"TFTRACE_MEMORY": 1, "TFTRACE_SHAPES": 1, "TFTRACE_STACKS": 1}
    harness.run([*command, "plain.json"], cwd=tmp_path)
    traced = harness.trace(
        [*command, "traced.json"], tmp_path / "out", env=everything, cwd=tmp_path
    )
    plain = harness.load_json(tmp_path / "plain.json")
    print(len(plain), "docstrings,", sum(map(len, plain.values())), "examples")
    assert sum(outcomes.count("as documented") for outcomes in plain.values()) > 2000
    assert harness.load_json(tmp_path / "traced.json") == plain
    assert "is missing" not in traced.stderr
    types = {
        op["name"]
        for op in harness.slices(harness.load_json(traced.folder / "trace.json.gz"), "Op")
    }
    assert len(types) > 200
