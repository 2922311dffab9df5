"""Measured MPI jobs that several tests read."""

import pytest
from harness import build, launch, measure

# The traffic of ring.c on two ranks.
RING = {(0, 1): (20, 80), (1, 0): (20, 80)}


def job_fixture(source, ranks):
    """A fixture that measures a program of tests/programs once under each MPI."""

    @pytest.fixture(scope="module", params=["openmpi", "mpich"])
    def job(request, tmp_path_factory):
        mpi = request.param
        run = measure(tmp_path_factory.mktemp(mpi), launch(mpi, ranks, build(source, mpi)))
        run.mpi = mpi
        return run

    return job


def inside(function):
    """A SQL condition for the paths through a function, or for all paths if it is None."""
    return f"path GLOB '*;{function};*'" if function else "1"


def traffic(run, function=None):
    """Messages and bytes, by origin and target."""
    rows = run.tuples(
        f"SELECT origin, target, sum(messages), sum(bytes) FROM traffic WHERE {inside(function)} "
        "GROUP BY 1, 2"
    )
    return {row[:2]: row[2:] for row in rows}


def calls(run, rank, function=None):
    """A rank's MPI calls by name, without the prefix."""
    return dict(
        run.tuples(
            f"SELECT substr(name, 5), sum(calls) FROM profile WHERE rank = {rank} AND calls "
            f"AND name GLOB 'MPI_*' AND {inside(function)} GROUP BY 1"
        )
    )


def moved(run, condition):
    """The bytes that each rank sent and received, in the rows of the profile that fit."""
    return run.tuples(
        "SELECT sum(bytes_sent), sum(bytes_received) FROM profile WHERE name GLOB 'MPI_*' "
        f"AND {condition} GROUP BY rank ORDER BY rank"
    )
