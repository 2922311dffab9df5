"""Messages, polls and calls that are only timed give exact counts and bytes."""

import pytest
from harness import Run, build, launch, line_of, measure
from mpi_jobs import calls, inside, job_fixture, moved, traffic

point_to_point = job_fixture("mpi/point_to_point.c", 2)
communicators = job_fixture("mpi/communicators.c", 3)
threads = job_fixture("mpi/threads.c", 2)
files_and_windows = job_fixture("mpi/files_and_windows.c", 2)
polls = job_fixture("mpi/polls.c", 1)

# Messages and bytes, by origin and target, for the functions of point_to_point.c.
TRAFFIC = {
    "blocking_modes": {(0, 1): (4, 400028)},
    "nonblocking_modes": {(0, 1): (4, 60)},
    "persistent": {(0, 1): (12, 180)},
    "exchanges": {(0, 1): (2, 24), (1, 0): (2, 28)},
    "to_self": {(0, 0): (2, 12), (1, 1): (2, 12)},
    "probes": {(0, 1): (4, 60)},
    "cancels": {(0, 1): (1, 12)},
    "wildcards": {(0, 1): (3, 28)},
    "no_process": {(0, 1): (1, 8)},
    "derived_types": {(0, 1): (2, 200)},
    "short_receives": {(0, 1): (2, 12)},
    "thousands": {(0, 1): (3000, 12000)},
    "any_and_some": {(0, 1): (101, 404)},
    "refused_calls": {},
    "started_exchanges": {(0, 1): (2, 24), (1, 0): (2, 28)},
    "large_counts": {(0, 1): (3, 28), (1, 0): (1, 16)},
}
NEW_IN_MPI_4 = {"started_exchanges", "large_counts"}


@pytest.mark.parametrize("form", TRAFFIC)
def test_traffic_and_bytes_are_exact(point_to_point, form):
    if form in NEW_IN_MPI_4 and point_to_point.mpi == "openmpi":
        pytest.skip("Open MPI 4.1 does not have these calls")
    expected = TRAFFIC[form]
    assert traffic(point_to_point, form) == expected
    assert moved(point_to_point, inside(form)) == [
        tuple(
            sum(size for pair, (_, size) in expected.items() if pair[end] == rank) for end in (0, 1)
        )
        for rank in (0, 1)
    ]


@pytest.mark.parametrize(
    "form, sent, surely_received",
    [("freed_requests", (2, 12), 8), ("truncation", (7, 224), 32), ("partly_failed", (2, 44), 12)],
)
def test_receives_of_unknown_size_spoil_no_others(point_to_point, form, sent, surely_received):
    assert traffic(point_to_point, form) == {(0, 1): sent}
    assert surely_received <= moved(point_to_point, inside(form))[1][1] <= sent[1]


@pytest.mark.parametrize(
    "form, rank, expected",
    [
        ("blocking_modes", 0, dict(Send=1, Bsend=1, Ssend=1, Rsend=1)),
        (
            "persistent",
            1,
            dict(Recv_init=4, Startall=3, Barrier=3, Waitall=3, Wait=1, Request_free=4),
        ),
        (
            "probes",
            1,
            dict(Probe=1, Iprobe=1, Mprobe=1, Improbe=1, Recv=2, Mrecv=1, Imrecv=1, Wait=1),
        ),
        ("cancels", 1, dict(Irecv=2, Cancel=2, Wait=2, Barrier=2)),
        ("exchanges", 0, dict(Sendrecv=1, Sendrecv_replace=1)),
        ("thousands", 1, dict(Irecv=3000, Waitall=1)),
        ("refused_calls", 0, dict(Send=2, Isend=1, Irecv=1, Recv=1)),
    ],
)
def test_calls_are_exact(point_to_point, form, rank, expected):
    assert calls(point_to_point, rank, form) == expected


def test_size_classes_are_powers_of_two(point_to_point):
    assert point_to_point.tuples(
        f"SELECT size_class, messages FROM traffic WHERE {inside('short_receives')} ORDER BY 1"
    ) == [(0, 1), (16, 1)]


def test_every_message_is_matched(point_to_point):
    assert point_to_point.notices() == {"failed_calls": 10}


def test_peers_are_ranks_of_the_world(communicators):
    expected = {
        "reversed": {(2, 0): (1, 4)},
        "without_first": {(1, 2): (1, 4)},
        "duplicated": {(2, 1): (2, 8)},
        "from_group": {(1, 0): (2, 8)},
        "two_sided": {(0, 2): (1, 4), (2, 0): (1, 4)},
        "merged": {(1, 0): (1, 4)},
        "freed_early": {(2, 0): (1, 4)},
    }
    assert {name: traffic(communicators, name) for name in expected} == expected
    assert communicators.notices() == {}


def test_threads_may_end_each_others_requests(threads):
    assert traffic(threads) == {(0, 1): (300, 2400), (1, 0): (300, 2400)}
    assert moved(threads, "1") == [(2400, 2400)] * 2
    assert threads.tuples("SELECT calls FROM profile WHERE name = 'MPI_Waitall'") == [(100,)] * 6
    assert threads.notices() == {}


def test_files_and_windows_are_timed_without_their_inner_calls(files_and_windows):
    once = "Init File_open File_write_at_all File_iread_at Wait File_close Win_allocate Put"
    expected = dict.fromkeys([*once.split(), "Win_free", "Finalize"], 1) | {"Win_fence": 2}
    assert [calls(files_and_windows, rank) for rank in (0, 1)] == [expected] * 2
    assert files_and_windows.value("SELECT min(raw_s) FROM profile WHERE kind IN ('io', 'put')") > 0
    assert files_and_windows.notices() == {}


def test_failed_polls_collapse_with_exact_counts(polls):
    counts = {"test": 50000, "probe": 50000, "busy": 2000}
    assert polls.tuples(
        "SELECT line, calls, failed_polls FROM profile WHERE failed_polls ORDER BY line"
    ) == [(line_of("mpi/polls.c", mark), count, count) for mark, count in counts.items()]
    assert polls.tuples(
        "SELECT name, calls FROM events WHERE name IN ('MPI_Test', 'MPI_Iprobe') ORDER BY 1, 2"
    ) == [("MPI_Iprobe", 50000), ("MPI_Test", 2000), ("MPI_Test", 50000)]


def test_work_between_polls_stays_work(polls):
    worked = float(polls.stdout)
    busy = line_of("mpi/polls.c", "busy")
    assert polls.value(f"SELECT total_s FROM profile WHERE line = {busy} AND calls") < worked / 4
    assert polls.value("SELECT total(total_s) FROM profile WHERE name = 'work'") > worked / 2
    assert polls.value("SELECT total(wait_s) FROM waits") < worked / 4


@pytest.mark.parametrize(
    "mpi, way, ranks, jobs", [("mpich", "session", 2, 1), ("openmpi", "spawn", 1, 2)]
)
def test_calls_beyond_the_world_are_counted_and_get_a_notice(tmp_path, mpi, way, ranks, jobs):
    """Debian's MPICH cannot spawn, and its Open MPI has no sessions."""
    command = launch(mpi, ranks, build("mpi/beyond_world.c", mpi), way)
    job = measure(tmp_path, command, env={"OMPI_MCA_btl_tcp_if_include": "lo"})
    assert job.stdout == "2\n"
    assert "No call spent" not in job.stderr
    runs = [Run(path) for path in tmp_path.glob("*.parlens")]
    assert len(runs) == jobs
    for run in runs:
        assert run.value("SELECT sum(calls) FROM profile WHERE name = 'MPI_Allreduce'") == ranks
        assert "calls_without_peers" in run.notices()
