"""Chooses the TensorFlows under test."""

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
