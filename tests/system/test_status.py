"""`parlens status`, and what `parlens run` does about a deadlock."""

import csv
import json
import os
import shlex
import signal

import pytest
from faults import FLAGS, Job, await_end, await_truth, each_storage, kill
from harness import PARLENS, Run, build, finish, launch, line_of, parlens, start
from quick_jobs import QUICK

SOURCE = "status/stands.c"
MIXED = [
    ("computing", "crunch", line_of(SOURCE, "crunch")),
    ("waiting", "MPI_Recv", line_of(SOURCE, "receive")),
    ("polling", "MPI_Iprobe", line_of(SOURCE, "poll")),
]


def stands(mpi):
    return build(SOURCE, mpi, (*FLAGS, "-fopenmp"))


def status(run, *flags):
    """No rows until the ranks have written something."""
    result = parlens("status", run.path, "--format", "json", *flags, status=None)
    return json.loads(result.stdout or "[]")


def await_status(run, holds, what):
    return await_truth(lambda: (rows := status(run)) and holds(rows) and rows, what)


def is_mixed(rows):
    found = [(row["state"], row["name"], row["line"]) for row in rows]
    return found[:3] == MIXED and [row["state"] for row in rows[3:]] == ["asleep"]


def await_text(run, *parts):
    def look():
        text = parlens("status", run.path).stdout
        return all(part in text for part in parts) and text

    return await_truth(look, parts)


@each_storage
def test_running_past_the_trace_limit_and_then_finished(tmp_path, storage):
    command = launch("mpich", 4, stands("mpich"), "mixed")
    flags = ("--no-report", "--trace-limit", "100K")
    with Job(tmp_path, command, 4, *flags, env={"PARLENS_STORAGE": storage}) as job:
        rows = await_status(job.run, is_mixed, "the four states")
        assert rows[0]["path"].startswith("main;") and "tag 5" in rows[1]["detail"]
        await_text(job.run, "4 ranks", "running for", f"computing at stands.c:{MIXED[0][2]}")
        watcher = start([PARLENS, "status", job.run.path, "--watch"])
        assert "running for" in watcher.stdout.readline()
        job.go()
        run = job.finish()
    assert "trace reached its limit" in run.stderr and "deadlock" not in run.stderr
    watched = finish(watcher)
    assert watched.returncode == 0 and watched.stdout.count("finished after") == 1
    assert [row["state"] for row in status(run)] == ["ended"] * 4
    assert "ended  [ranks 0-3]" in parlens("status", run.path).stdout


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """64 ranks, of which one kept the others in a barrier."""
    command = launch("openmpi", 64, stands("openmpi"), "odd_one")
    with Job(tmp_path_factory.mktemp("odd"), command, 64, "--no-report", env=QUICK) as job:
        await_status(
            job.run, lambda rows: sum(row["state"] == "waiting" for row in rows) == 63, "63 waits"
        )
        job.run.while_running = parlens("status", job.run.path).stdout
        kill(job.ranks)
        job.finish()
    return job.run


def test_the_odd_rank_stands_out(killed):
    after = parlens("status", killed.path).stdout
    assert "running for" in killed.while_running and "killed after" in after
    for text in (killed.while_running, after):
        assert f"MPI_Barrier (stands.c:{line_of(SOURCE, 'barrier')})" in text
        assert "[rank 37]" in text and "[ranks 0-36,38-63]" in text
        assert len(text.splitlines()) < 20 and "eadlock" not in text


def test_ranks_and_formats(killed):
    assert [row["rank"] for row in status(killed, "--ranks", "0-1,37")] == [0, 1, 37]
    text = parlens("status", "--format", "csv", killed.path).stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert len(rows) == 64 and list(rows[0]) == list(status(killed)[0])
    assert "[ranks 3-4]" in parlens("status", killed.path, "--ranks", "3,4").stdout


def test_bad_input(killed, tmp_path):
    for words, cause in [
        ([tmp_path / "missing"], "missing"),
        ([tmp_path / "missing", "--watch"], "missing"),
        ([tmp_path], str(tmp_path)),
        ([killed.path, "--ranks", "3-"], "--ranks"),
        ([killed.path, "--ranks", "64"], "0-63"),
        ([killed.path, "--format", "xml"], "xml"),
    ]:
        result = parlens("status", *words, status=2)
        [line] = result.stderr.splitlines()
        assert cause in line and not result.stdout


def test_threads_and_openmp(tmp_path):
    expected = {(0, "waiting"), (1, "waiting"), (2, "computing")}
    with Job(tmp_path, launch("mpich", 1, stands("mpich"), "threads"), 1, "--no-report") as job:
        rows = await_status(
            job.run,
            lambda rows: {(row["thread"], row["state"]) for row in rows} == expected,
            "the threads",
        )
        assert (rows[1]["name"], rows[1]["line"]) == ("pthread_mutex_lock", line_of(SOURCE, "lock"))
        await_text(job.run, "crunch", "[rank 0; thread 1]", "[rank 0; thread 2]")
        job.go()
        assert job.finish().status == 0


def test_a_deadlock_is_announced_once_and_left(tmp_path):
    command = launch("mpich", 2, stands("mpich"), "deadlock")
    with Job(tmp_path, command, 2, "--no-report") as job:
        said = b""
        while b"left running" not in said:
            more = os.read(job.process.stderr.fileno(), 4096)
            assert more, said
            said += more
        assert f"stands.c:{line_of(SOURCE, 'deadlock')}" in said.decode()
        since = status(job.run)[0]["for_s"]
        rows = await_status(job.run, lambda rows: rows[0]["for_s"] > since + 0.5, "further looks")
        assert [row["state"] for row in rows] == ["deadlocked"] * 2
        kill(job.ranks, signal.SIGTERM)
        run = job.finish()
    assert "deadlock" not in run.stderr and run.status != 124


@pytest.fixture(scope="module")
def hung(tmp_path_factory):
    """Jobs for --hang-after, by the way they are started. They stand side by side, to save time."""
    run = [PARLENS, "run", "-o", "run", "--hang-after", "0.5", "--"]
    job = shlex.join(map(str, launch("openmpi", 2, stands("openmpi"), "deadlock")))
    commands = {"script": [*run, "sh", "-c", f"{job}; touch next"]}
    commands["once_a_rank"] = launch("openmpi", 2, *run, stands("openmpi"), "deadlock")
    # No rank is over before both copies are, so the launcher ends neither.
    linger = '"$@"; touch end-$?-$PMI_RANK; until [ -e end-*-$((1-PMI_RANK)) ]; do sleep .1; done'
    commands["unaided"] = launch(
        "mpich", 2, "sh", "-c", linger, "sh", *run, stands("mpich"), "deadlock"
    )
    places = {way: tmp_path_factory.mktemp(way) for way in commands}
    started = {
        way: start(command, {**QUICK, "TMPDIR": str(places[way])}, cwd=places[way])
        for way, command in commands.items()
    }
    return {way: (places[way], finish(process)) for way, process in started.items()}


@pytest.mark.parametrize("way", ["script", "once_a_rank", "unaided"])
def test_hang_after_for_a_script_and_when_started_once_a_rank(hung, way):
    directory, result = hung[way]
    if way == "unaided":
        assert len(list(directory.glob("end-124-*"))) == 2
    else:
        assert result.returncode == 124, result.stderr
    assert result.stderr.count("the job is in a deadlock") == 1
    await_end([int(path.read_text()) for path in directory.glob("ready-*")])
    assert not (directory / "next").exists()
    run = Run(directory / "run")
    assert run.tuples("SELECT ended, exit_status FROM run") == [("failed", 124)]
    line = line_of(SOURCE, "deadlock")
    assert run.tuples("SELECT kind, line FROM problems") == [("deadlock", line)] * 2
