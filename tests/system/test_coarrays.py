"""Coarray Fortran is seen through MPI, on the user's own lines."""

import pytest
from faults import notices
from harness import build, launch, line_of, measure, parlens
from one_sided import blamed_on, longest_wait, transfers

SOURCE = "coarrays/features.f90"


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    program = build(SOURCE, flags=("-O1", "-g", "-fno-inline"), compiler="caf.openmpi")
    return measure(tmp_path_factory.mktemp("coarrays"), launch("openmpi", 2, program))


def test_remote_accesses_have_their_lines(features):
    field = f"MPI_Win_allocate (features.f90:{line_of(SOURCE, 'field')})"
    assert transfers(features, "transfers", "path, line, target, bytes, object") == [
        ("coarrays;transfers;MPI_Put", line_of(SOURCE, "send"), 1, 80, field),
        ("coarrays;transfers;MPI_Get", line_of(SOURCE, "get"), 1, 40, field),
        ("coarrays;transfers;MPI_Get", line_of(SOURCE, "implicit"), 1, 8, field),
    ]


@pytest.mark.parametrize(
    ("mark", "pattern"), [("all", "barrier"), ("images", "late_sender"), ("sum", "all_to_all")]
)
def test_a_planted_wait_is_found(features, mark, pattern):
    found, partner, seconds = longest_wait(features, f"line = {line_of(SOURCE, mark)}")
    assert (found, partner) == (pattern, 1)
    assert seconds > 0.05
    assert blamed_on(features, 1, "dawdle") > 0.15


def test_critical_sections_locks_and_events_are_transfers(features):
    found = features.tuples("SELECT origin, target, kind, line FROM traffic")
    assert (1, 0, "get", line_of(SOURCE, "counted")) in found
    assert (1, 0, "put", line_of(SOURCE, "counted")) in found
    assert (0, 0, "atomic", line_of(SOURCE, "lock")) in found
    assert (1, 0, "atomic", line_of(SOURCE, "post")) in found
    assert (0, 0, "atomic", line_of(SOURCE, "event")) in found


def test_no_operation_has_frames_of_the_runtime(features):
    callers = "SELECT DISTINCT caller FROM paths WHERE name GLOB 'MPI_*' AND path GLOB 'coarrays;*'"
    assert sorted(features.tuples(callers)) == [
        (name,) for name in ("events", "exclusion", "meetings", "transfers")
    ]


def test_only_the_runtimes_last_messages_are_noticed(features):
    """An image that stops tells each other one, and those never receive it."""
    assert notices(features) in ({}, {"unmatched_messages": 2})


def test_the_runtimes_messages_raise_no_alarm(features):
    parlens("verify", features.path, "--strict")
