"""Collectives carry the bytes that each rank's buffers gave and took."""

import pytest
from mpi_jobs import inside, job_fixture, moved, traffic

collectives = job_fixture("mpi/collectives.c", 3)

# Bytes sent and received by each of the three ranks. Rank 1 is the root.
PLAIN = {
    "Barrier": [(0, 0)] * 3,
    "Bcast": [(0, 8), (8, 0), (0, 8)],
    "Reduce": [(8, 0), (8, 8), (8, 0)],
    "Allreduce": [(8, 8)] * 3,
    "Scan": [(8, 8)] * 3,
    "Exscan": [(8, 0), (8, 8), (8, 8)],
    "Reduce_scatter": [(24, 4), (24, 8), (24, 12)],
    "Reduce_scatter_block": [(24, 8)] * 3,
    "Gather": [(8, 0), (8, 24), (8, 0)],
    "Gatherv": [(4, 0), (8, 24), (12, 0)],
    "Scatter": [(0, 8), (24, 8), (0, 8)],
    "Scatterv": [(0, 4), (24, 8), (0, 12)],
    "Allgather": [(8, 24)] * 3,
    "Allgatherv": [(4, 24), (8, 24), (12, 24)],
    "Alltoall": [(24, 24)] * 3,
    "Alltoallv": [(24, 12), (24, 24), (24, 36)],
    "Alltoallw": [(33, 3), (33, 24), (33, 72)],
}
ON_A_LINE = {
    "Neighbor_allgather": [(8, 8), (16, 16), (8, 8)],
    "Neighbor_allgatherv": [(4, 8), (16, 16), (12, 8)],
    "Neighbor_alltoall": [(8, 8), (16, 16), (8, 8)],
    "Neighbor_alltoallv": [(8, 4), (12, 12), (4, 8)],
    "Neighbor_alltoallw": [(8, 4), (12, 12), (4, 8)],
}
SAME_IN_PLACE = "Reduce Allreduce Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall"
IN_PLACE = {name: PLAIN[name] for name in SAME_IN_PLACE.split()}
IN_PLACE |= dict.fromkeys(["Alltoallv", "Alltoallw"], PLAIN["Alltoall"])
TWO_SIDED = {
    "Barrier": [(0, 0)] * 3,
    "Bcast": [(0, 0), (8, 0), (0, 8)],
    "Reduce": [(0, 0), (0, 8), (8, 0)],
    "Gather": [(8, 0), (8, 0), (0, 16)],
    "Scatter": [(0, 8), (0, 8), (16, 0)],
    "Allreduce": [(8, 8)] * 3,
    "Allgather": [(8, 8), (8, 8), (8, 16)],
    "Alltoall": [(8, 8), (8, 8), (16, 16)],
}
EXPECTED = {
    "plain": PLAIN,
    "in_place": IN_PLACE,
    "on_a_line": ON_A_LINE,
    "on_a_star": {"Neighbor_alltoall": [(16, 0), (0, 8), (0, 8)]},
    "two_sided": TWO_SIDED,
}


@pytest.mark.parametrize("function", EXPECTED)
def test_blocking_bytes(collectives, function):
    expected = EXPECTED[function]
    found = {
        name: moved(collectives, f"{inside(function)} AND name = 'MPI_{name}'") for name in expected
    }
    assert found == expected


def test_nonblocking_bytes(collectives):
    expected = PLAIN | ON_A_LINE
    found = {name: moved(collectives, f"name = 'MPI_I{name.lower()}'") for name in expected}
    assert found == expected


def test_persistent_bytes_belong_to_the_start(collectives):
    if collectives.mpi == "openmpi":
        pytest.skip("Open MPI 4.1 does not have these calls")
    for name, expected in (PLAIN | ON_A_LINE).items():
        line = f"(SELECT line FROM paths WHERE name = 'MPI_{name}_init')"
        starts = f"(SELECT path_id FROM paths WHERE name = 'start_once' AND call_line = {line})"
        found = moved(
            collectives, f"path_id IN (SELECT path_id FROM paths WHERE parent_id IN {starts})"
        )
        assert found == expected, name


def test_large_counts(collectives):
    if collectives.mpi == "openmpi":
        pytest.skip("Open MPI 4.1 does not have these calls")
    assert moved(collectives, "name = 'MPI_Allgatherv_c'") == PLAIN["Allgatherv"]


def test_collectives_are_matched_and_are_not_traffic(collectives):
    assert collectives.notices() == {}
    assert traffic(collectives) == {}
