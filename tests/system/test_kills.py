"""Jobs and analyses that are killed at seeded random moments. KILLS says how many jobs."""

import os
import random
import shutil
import struct
import time

import pytest
from faults import Job, await_end, in_mount_namespace, kill, program
from harness import PARLENS, Run, execute, finish, launch, measure, parlens, start

COUNTED = "name IN ('MPI_Irecv', 'MPI_Send', 'MPI_Iprobe', 'MPI_Wait', 'MPI_Allreduce')"


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", "6"))))
def test_a_killed_job_has_every_completed_call(tmp_path, seed):
    """On a network file system, a keeper that is killed too takes its last second with it."""
    chance = random.Random(seed)
    victims = ["a rank", "both ranks", "everything"][seed % 3]
    storage = "local" if victims == "everything" else ["local", "network"][seed // 3 % 2]
    limit = chance.choice(["1G", "1G", "100K"])
    (tmp_path / "counts").write_bytes(bytes(4096))
    command = launch("mpich", 2, program("counted.c", "mpich"))
    flags = ["--no-report", "--trace-limit", limit]
    with Job(tmp_path, command, 2, *flags, env={"PARLENS_STORAGE": storage}) as job:
        others = [*job.descendants(), job.process.pid]
        chance.shuffle(others)
        time.sleep(chance.random() ** 2 / 8)
        kill({"a rank": [chance.choice(job.ranks)], "both ranks": job.ranks}.get(victims, others))
        run = job.finish()
        await_end(others)
    counts = struct.unpack("q504xq", (tmp_path / "counts").read_bytes()[:520])
    for table in ["profile", "events"][: 1 + (limit == "1G")]:
        found = dict(run.tuples(f"SELECT rank, sum(calls) FROM {table} WHERE {COUNTED} GROUP BY 1"))
        # The call that a rank was in counts too.
        assert {found.get(rank, 0) - counts[rank] for rank in (0, 1)} <= {0, 1}, table
    assert "damaged_files" not in run.notices()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    command = launch("mpich", 2, program("many_calls.c", "mpich"), 100_000)
    return measure(tmp_path_factory.mktemp("original"), command, "--no-report")


def answers(run):
    return run.tuples("SELECT * FROM profile"), run.tuples("SELECT * FROM waits")


def copy_of(run, path):
    return Run(shutil.copytree(run.path, path, ignore=shutil.ignore_patterns("tables*")))


def files(run):
    return sorted(path.relative_to(run.path) for path in run.path.rglob("*"))


def test_a_killed_analysis_leaves_nothing_half_written(tmp_path, original):
    sound = copy_of(original, tmp_path / "sound")
    began = time.monotonic()
    parlens("analyze", sound.path)
    seconds = time.monotonic() - began
    run = copy_of(original, tmp_path / "run")
    for tenth in range(1, 10):
        analysis = start([PARLENS, "analyze", run.path])
        time.sleep(seconds * tenth / 10)
        analysis.kill()
        finish(analysis)
        if tenth % 3 == 0:
            assert answers(run) == answers(sound)
    parlens("analyze", run.path)
    assert files(run) == files(sound)


def test_analyses_at_once_agree(tmp_path, original):
    run = copy_of(original, tmp_path / "run")
    commands = [["analyze", run.path], ["report", run.path], ["report", run.path]] * 2
    results = [finish(each) for each in [start([PARLENS, *words]) for words in commands]]
    assert [result.returncode for result in results] == [0] * 6
    assert {result.stdout for result in results[1::3] + results[2::3]} == {run.report()}
    sound = copy_of(original, tmp_path / "sound")
    assert answers(run) == answers(sound)
    assert files(run) == files(sound)


def test_an_analysis_on_a_full_disk_still_answers(tmp_path, original):
    sound = copy_of(original, tmp_path / "sound")
    copy_of(original, tmp_path / "run")
    script = """
        mkdir disk && mount -t tmpfs -o size=16m none disk && cp -r run disk/
        cat /dev/zero >disk/ballast 2>/dev/null || truncate -s -20000 disk/ballast
        "$1" analyze disk/run || test $? = 2
        "$1" report disk/run flat && cp -r disk/run after
    """
    result = execute(in_mount_namespace(script, PARLENS), cwd=tmp_path)
    assert "cannot store the tables" in result.stderr or "full" in result.stderr
    assert files(Run(tmp_path / "after")) == files(Run(tmp_path / "run"))
    assert result.stdout == sound.report("flat")
