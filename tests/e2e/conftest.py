"""Chooses the TensorFlows under test, and notes each feature's outcome on each."""

import json
import os

import harness
import pytest

TENSORFLOWS = os.environ.get("TFTRACE_TEST_TENSORFLOW", harness.DEFAULT_TENSORFLOW).split(",")


def pytest_configure(config):
    config.addinivalue_line("markers", "feature(name): its row in the table of versions")


@pytest.fixture(scope="session", params=TENSORFLOWS)
def tensorflow(request):
    """The name of an environment. Tests that take it make up the matrix."""
    return request.param


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    feature = item.get_closest_marker("feature")
    version = getattr(item, "callspec", None) and item.callspec.params.get("tensorflow")
    log = os.environ.get("TFTRACE_TEST_OUTCOMES")
    if log and feature and version and (report.when == "call" or not report.passed):
        with open(log, "a") as file:
            print(json.dumps([version, feature.args[0], report.outcome]), file=file)
