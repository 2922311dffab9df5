"""Keeps the machine quiet for tests that compare times.

Many tests mostly wait. So .ci/run lints meanwhile, at the lowest priority, and names that work's
process group in BACKGROUND_GROUP. It is stopped for all test files but those below.
"""

import contextlib
import os
import signal

import pytest

UNTIMED = {
    "cli", "collectives", "crashes", "endings", "export", "flow", "flow_examples", "hosts",
    "import", "kills", "languages", "messages", "mpi_table", "old_runs", "problems", "replay",
    "shared_analysis", "shipping", "status", "steering", "steering_examples", "steering_variables",
    "storage", "verdicts", "view",
}  # fmt: skip


def tell_background(number):
    with contextlib.suppress(KeyError, ProcessLookupError):
        os.killpg(int(os.environ["BACKGROUND_GROUP"]), number)


@pytest.fixture(autouse=True, scope="module")
def quiet_machine(request):
    if request.path.stem.removeprefix("test_") not in UNTIMED:
        tell_background(signal.SIGSTOP)
    yield
    tell_background(signal.SIGCONT)
