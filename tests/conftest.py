"""Fixtures for the tests that run the binary. CMake says which through GDR_DOCTOR."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parent / "stage")]
pytest.register_assert_rewrite("harness")
import harness


def pytest_addoption(parser):
    parser.addoption(
        "--observe-once",
        action="store_true",
        help="judge each scenario from its capture alone, for a further build of code that has passed without this",
    )


@pytest.fixture
def scratch():
    """A folder that other users can enter, unlike pytest's own."""
    folder = Path(tempfile.mkdtemp(prefix="gdr-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def tree(scratch):
    """tree(machine, **overrides) writes a node's files."""
    harness.need(os.geteuid() == 0, "device nodes can be made only by root")
    return lambda machine="one-switch", **overrides: harness.write_node(scratch, machine, overrides)


@pytest.fixture(scope="session")
def can_stage():
    harness.need(subprocess.run(["unshare", "--mount", "true"]).returncode == 0, "staging needs mount namespaces")
    subprocess.run([harness.STAGE, "--build"], check=True)


@pytest.fixture
def staged(tree, can_stage):
    """staged(machine, *stage options, **overrides) gives a node on which commands run with stand-in libraries."""
    return lambda machine="one-switch", *options, **overrides: harness.Staged(tree(machine, **overrides), options)
