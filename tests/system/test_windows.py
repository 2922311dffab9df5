"""One-sided MPI: traffic, and the waits of each mode of synchronisation."""

import pytest
from faults import notices
from harness import build, each_mpi, launch, line_of, measure
from mpi_jobs import inside, moved, traffic
from one_sided import (
    FLAGS,
    about_the_planted_wait,
    assert_analysis_can_be_shared,
    blamed_on,
    longest_wait,
    moment,
    transfers,
)

EPOCHS = ["late_fence", "late_post", "late_complete", "polled"]
LOCKS = ["both_exclusive", "shared_wanted", "shared_held", "all_wanted", "all_held"]


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def windows(request, tmp_path_factory):
    mpi = request.param
    return measure(tmp_path_factory.mktemp(mpi), launch(mpi, 3, build("mpi/windows.c", mpi, FLAGS)))


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def waits(request, tmp_path_factory):
    """Open MPI's pt2pt component puts its locks off, and needs the target's attention."""
    mpi = request.param
    command = launch(mpi, 3, build("mpi/window_waits.c", mpi, FLAGS))
    return measure(tmp_path_factory.mktemp(mpi), command, env={"OMPI_MCA_osc": "pt2pt"})


def test_transfers_have_exact_bytes(windows):
    assert transfers(windows, "fences") == [("put", 1, 1, 24), ("get", 1, 1, 8)]
    assert transfers(windows, "exposures") == [("atomic", 1, 2, 8)]
    assert transfers(windows, "requests") == [
        ("put", 1, 1, 12),
        ("atomic", 1, 1, 4),
        ("get", 1, 1, 16),
    ]
    assert notices(windows) == {}


def test_an_atomic_that_only_reads_sends_nothing(windows):
    assert moved(windows, inside("atomics")) == [(4, 16)] * 3


def test_targets_are_ranks_of_the_world(windows):
    assert traffic(windows, "among_some") == {(0, 2): (1, 4), (2, 0): (1, 4)}
    assert windows.tuples(
        f"SELECT rank, peer FROM events WHERE kind = 'put' AND {inside('among_some')} ORDER BY 1"
    ) == [(0, 2), (2, 0)]


def test_a_window_is_named_by_its_making(windows):
    for function, call, mark in [
        ("exposures", "allocate", "cells"),
        ("among_some", "allocate", "some"),
        ("dynamic", "create_dynamic", "dynamic"),
    ]:
        assert transfers(windows, function, "object") == [
            (f"MPI_Win_{call} (windows.c:{line_of('mpi/windows.c', mark)})",)
        ]


@pytest.mark.parametrize("case", EPOCHS + LOCKS)
def test_a_planted_wait_is_found(waits, case):
    found = longest_wait(waits, f"name GLOB 'MPI_Win_*' AND {inside(case)}")
    assert found == ("epoch" if case in EPOCHS else "lock", 1, about_the_planted_wait(waits, case))


def test_locks_are_charged_to_their_holders(waits):
    waited = waits.value("SELECT total(wait_s) FROM waits WHERE pattern = 'lock'")
    assert blamed_on(waits, 1, "hold") > waited / 2
    assert notices(waits) == {}


def test_shared_locks_do_not_conflict(waits):
    assert (
        waits.rows(f"SELECT * FROM waits WHERE pattern = 'lock' AND {inside('both_shared')}") == []
    )


def test_a_passive_transfer_may_wait_for_its_target(waits):
    case = "absent_target"
    if moment(waits, case, "ended") < moment(waits, case, "until"):
        pytest.skip("the target served the transfer before it left the library")
    if moment(waits, case, "ended") > moment(waits, case, "until") + 0.02:
        pytest.skip("on a busy machine, the end of the transfer does not tell its cause")
    found = longest_wait(waits, f"name GLOB 'MPI_Win_*' AND {inside(case)}")
    assert found == ("late_receiver", 1, about_the_planted_wait(waits, case))


def test_the_analysis_can_be_shared(waits):
    assert_analysis_can_be_shared(waits)


@each_mpi
def test_fortran(tmp_path, mpi):
    source = "mpi/window_bindings.f90"
    run = measure(tmp_path, launch(mpi, 2, build(source, mpi)))
    window = f"MPI_Win_create (window_bindings.f90:{line_of(source, 'window')})"
    assert transfers(run, None, "path, line, target, bytes, object") == [
        ("window_bindings;MPI_Put", line_of(source, "put"), 1, 12, window),
        ("window_bindings;MPI_Fetch_and_op", line_of(source, "fetch"), 1, 4, window),
    ]
    assert moved(run, "kind = 'atomic'") == [(0, 4)] * 2
