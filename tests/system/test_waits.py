"""Planted delays are found as waits of the right pattern and length, on the right line."""

import pytest
from harness import line_of
from mpi_jobs import job_fixture

SOURCE = "mpi/waits.c"
PATTERNS = {
    "recv": "late_sender",
    "wait": "late_sender",
    "waitall": "late_sender",
    "test": "late_sender",
    "probe": "late_sender",
    "ssend": "late_receiver",
    "large": "late_receiver",
    "barrier": "barrier",
    "allreduce": "all_to_all",
    "ialltoall": "all_to_all",
    "bcast": "late_root",
    "reduce": "early_root",
}

waits = job_fixture(SOURCE, 2)


def true_wait(run, mark):
    return float(dict(line.split() for line in run.stdout.splitlines())[mark])


@pytest.mark.parametrize("mark", PATTERNS)
def test_a_planted_wait_is_found(waits, mark):
    [(rank, pattern, file, count, seconds)] = waits.tuples(
        f"SELECT rank, pattern, file, count, wait_s FROM waits WHERE line = {line_of(SOURCE, mark)}"
    )
    assert (rank, pattern, count) == (0, PATTERNS[mark], 1)
    assert file.endswith(SOURCE)
    assert seconds == pytest.approx(true_wait(waits, mark), rel=0.05)


def test_a_send_that_returns_at_once_does_not_wait(waits):
    assert true_wait(waits, "eager") > 0.1
    assert waits.rows(f"SELECT * FROM waits WHERE line = {line_of(SOURCE, 'eager')}") == []


def test_a_wait_names_who_was_late(waits):
    assert waits.tuples(
        "SELECT partner, paths.path FROM waits JOIN paths ON paths.path_id = partner_path_id "
        f"WHERE waits.line = {line_of(SOURCE, 'recv')}"
    ) == [(1, "main;late_senders;send_one;MPI_Send")]
