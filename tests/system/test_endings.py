"""However a job ends, the run has every completed call, and the call that each rank was in."""

import signal
from pathlib import Path

import pytest
from faults import Job, await_end, await_truth, calls, each_storage, kill, notices, program
from harness import each_mpi, launch, line_of

SOURCE = "faults/endings.c"
BLOCKED = (0, "MPI_Recv", line_of(SOURCE, "blocked"))
WRONG_TAG = (1, "MPI_Ssend", line_of(SOURCE, "wrong_tag"))
ABORT = (1, "MPI_Abort", line_of(SOURCE, "abort"))

pytestmark = [each_mpi, each_storage]


@pytest.fixture
def job_that(tmp_path, mpi, storage):
    def make(ending):
        command = launch(mpi, 2, program("endings.c", mpi), ending)
        return Job(tmp_path, command, 2, env={"PARLENS_STORAGE": storage})

    return make


def unfinished(run):
    return run.tuples("SELECT rank, name, line FROM unfinished ORDER BY rank")


def await_calls(job, *expected):
    """On a network file system, nothing can be read until the keepers have first written."""
    logs = job.run.path / "processes"
    await_truth(lambda: sum(log.stat().st_size > 0 for log in logs.glob("*.log")) == 2, "the logs")
    await_truth(lambda: unfinished(job.run) == list(expected), f"the calls {expected}")


def check_completed_calls(run):
    counts = {("MPI_Send", 0): 100, ("MPI_Recv", 1): 100}
    for rank in (0, 1):
        counts.update({("MPI_Barrier", rank): 3, ("MPI_Iprobe", rank): 777})
    rows = run.tuples(
        "SELECT 'profile', name, rank, sum(calls) FROM profile GROUP BY name, rank UNION ALL "
        "SELECT 'events', name, rank, sum(calls) FROM events GROUP BY name, rank"
    )
    for table in ("profile", "events"):
        found = {(name, rank): count for source, name, rank, count in rows if source == table}
        assert {key: found.get(key) for key in counts} == counts, table
    traffic = "SELECT origin, target, messages, bytes FROM traffic WHERE size_class = 64"
    assert run.tuples(traffic) == [(0, 1, 100, 6400)]


def check_run(run, ended, *open_calls):
    check_completed_calls(run)
    assert run.value("SELECT ended FROM run") == ended
    assert unfinished(run) == list(open_calls)
    report = run.report()
    for rank, name, line in open_calls:
        assert f"rank {rank}: {name} in main (endings.c:{line})" in report


def check_failure(run, *open_calls):
    check_run(run, "failed", *open_calls)
    assert run.value("SELECT exit_status FROM run") == run.status != 0
    assert f"The job failed with status {run.status}" in run.stderr


def test_abort(job_that):
    with job_that("abort") as job:
        await_calls(job, BLOCKED)
        job.go()
        run = job.finish()
    assert run.status == 7
    check_failure(run, BLOCKED, ABORT)


def test_crash_after_failed_polls(job_that):
    with job_that("crash") as job:
        await_calls(job, BLOCKED)
        job.go()
        check_failure(job.finish(), BLOCKED)


def test_missing_finalize(job_that):
    with job_that("no_finalize") as job:
        job.go()
        run = job.finish()
    # A launcher may accept this, or may kill the rank that is second to exit.
    ended = run.value("SELECT ended FROM run")
    assert ended == "failed" or (ended, run.status) == ("finished", 0)
    check_run(run, ended)
    assert run.value("SELECT exit_status FROM run") == run.status


def test_sigterm_to_parlens(job_that):
    with job_that("hang") as job:
        await_calls(job, BLOCKED, WRONG_TAG)
        job.process.terminate()
        run = job.finish()
    check_run(run, "failed", BLOCKED, WRONG_TAG)
    assert "Calls that had not returned" in run.stderr
    assert run.value("SELECT exit_status FROM run") == run.status


def test_sigkill_to_a_rank(job_that):
    with job_that("hang") as job:
        await_calls(job, BLOCKED, WRONG_TAG)
        kill([job.ranks[1]])
        check_failure(job.finish(), BLOCKED, WRONG_TAG)


@pytest.mark.parametrize("keepers_too", [False, True], ids=["job", "job_and_keepers"])
def test_sigkill_to_everything(job_that, keepers_too):
    with job_that("hang") as job:
        await_calls(job, BLOCKED, WRONG_TAG)
        keepers = job.keepers()
        assert len(keepers) == 2
        others = [job.process.pid, *set(job.descendants()) - set(keepers)]
        kill(others, signal.SIGSTOP)
        kill(keepers if keepers_too else [])
        kill(others)
        await_end(keepers + others)
        run = job.finish()
    check_run(run, "unknown" if keepers_too else "failed", BLOCKED, WRONG_TAG)
    assert run.value("SELECT exit_status FROM run") is None
    assert ("unclosed_files" in notices(run)) == keepers_too


def test_running_job(job_that, storage):
    with job_that("finish") as job:
        await_calls(job, BLOCKED)
        await_truth(lambda: calls(job.run, "MPI_Iprobe") == {0: 777, 1: 777}, "the polls")
        check_run(job.run, "running", BLOCKED)
        assert "still running" in job.run.report()
        for pid in job.ranks + job.keepers():
            maps = Path(f"/proc/{pid}/maps").read_text()
            assert (str(job.run.path) in maps) == (storage == "local")
        job.go()
        run = job.finish()
    assert run.tuples("SELECT ended, exit_status FROM run") == [("finished", 0)]
    assert calls(run, "MPI_Send") == {0: 100, 1: 1}
    assert notices(run) == {}
