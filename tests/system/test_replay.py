"""`parlens run --replay` repeats the choices of a run, or says why it does not."""

import itertools
import sys

import pytest
from faults import Job, program
from harness import PARLENS, PROGRAMS, Run, build, each_mpi, execute, launch, line_of, parlens
from quick_jobs import QUICK


@pytest.fixture
def record(tmp_path):
    """Measures a command, each time into a new run."""
    numbers = itertools.count()

    def measure(command, *flags, status=0):
        path = tmp_path / f"{next(numbers)}.parlens"
        words = ["run", "--no-report", "-o", path, *flags, "--", *command]
        result = parlens(*words, status=status, env=QUICK, cwd=tmp_path)
        return Run(path, result.stdout, result.stderr, result.returncode)

    return measure


def job(mpi, source, *arguments, ranks=3):
    return launch(mpi, ranks, build(f"replay/{source}", mpi), *arguments)


def check_replay(record, recorded, command):
    replayed = record(command, "--replay", recorded.path)
    assert replayed.stdout == recorded.stdout != ""
    assert "diverged" not in replayed.stderr
    assert not (replayed.path / "replay").exists()
    return replayed


def test_a_sum_is_the_same_bit_for_bit_and_in_a_replay_of_a_replay(record):
    recorded = record(job("mpich", "farm.c", 0))
    others = (record(job("mpich", "farm.c", seed)).stdout for seed in range(1, 21))
    assert any(other != recorded.stdout for other in others)
    for seed in range(1, 20):
        replayed = check_replay(record, recorded, job("mpich", "farm.c", seed))
    check_replay(record, replayed, job("mpich", "farm.c", 20))


@each_mpi
def test_every_forced_call(record, mpi):
    recorded = record(job(mpi, "choices.c", 1))
    assert len(recorded.stdout.splitlines()) == 20
    replayed = check_replay(record, recorded, job(mpi, "choices.c", 2))
    counts = "SELECT rank, name, sum(calls) FROM profile WHERE name GLOB 'MPI_*' GROUP BY 1, 2"
    assert replayed.tuples(counts) == recorded.tuples(counts)


@each_mpi
def test_fortran(record, mpi):
    recorded = record(job(mpi, "arrivals.f90", 1))
    check_replay(record, recorded, job(mpi, "arrivals.f90", 2))
    changed = record(job(mpi, "arrivals.f90", 2, 2), "--replay", recorded.path)
    assert [line.split()[0] for line in changed.stdout.splitlines()] == ["2"] * 4
    assert "diverged" in changed.stderr


def test_mpi4py(record):
    command = launch("openmpi", 3, sys.executable, PROGRAMS / "replay/arrivals.py")
    check_replay(record, record([*command, 1]), [*command, 2])


@pytest.mark.parametrize(("ending", "kind"), [("crash", "crash"), ("hang", "deadlock")])
def test_a_run_that_failed_fails_again(record, ending, kind):
    flags = ("--hang-after", "0")
    recorded = record(job("mpich", "farm.c", 1, ending), *flags, status=None)
    replayed = record(
        job("mpich", "farm.c", 2, ending), *flags, "--replay", recorded.path, status=None
    )
    assert replayed.status != 0 and "diverged" not in replayed.stderr
    assert replayed.stdout.split()[0] == recorded.stdout.split()[0]
    lines = replayed.tuples(f"SELECT DISTINCT line FROM problems WHERE kind = '{kind}'")
    assert lines == [(line_of("replay/farm.c", ending),)]


def diverge(record, mpi, scenario):
    recorded = record(job(mpi, "detours.c", scenario, 1))
    changed = record(job(mpi, "detours.c", scenario, 2), "--replay", recorded.path)
    assert (recorded.stdout, changed.stdout) == ("1\n", "2\n")
    notice = changed.value("SELECT detail FROM notices WHERE name = 'replay_diverged'")
    assert notice in changed.stderr
    return notice


def place(mark):
    return f"(detours.c:{line_of('replay/detours.c', mark)})"


@pytest.mark.parametrize(
    ("mpi", "scenario"),
    [("mpich", name) for name in ("receive", "iprobe", "exchange", "replace", "requests")]
    + [("openmpi", name) for name in ("replace", "requests")],
)
def test_a_sender_diverges(record, mpi, scenario):
    notice = diverge(record, mpi, scenario)
    assert f"MPI_Ssend {place('send')} on rank 2" in notice or "on rank 1" in notice


def test_the_receiver_diverges(record):
    assert f"MPI_Probe {place('probe')} on rank 0" in diverge(record, "mpich", "other_tag")


def test_another_number_of_ranks(record):
    recorded = record(job("mpich", "race.c"))
    changed = record(job("mpich", "race.c", ranks=2), "--replay", recorded.path)
    assert changed.stdout == "1\n"
    assert "another number of ranks" in changed.stderr


def refusal(directory, *flags):
    result = parlens("run", *flags, "--", "touch", "started", status=2, cwd=directory)
    assert not (directory / "started").exists() and not list(directory.glob("touch*"))
    [line] = result.stderr.splitlines()
    return line


def test_the_other_branch(record, tmp_path):
    command = job("mpich", "race.c", ranks=4)
    recorded = record(command)
    winner, *losers = recorded.stdout.split()
    race = recorded.value("SELECT DISTINCT id FROM problems WHERE kind = 'message_race'")
    flags = ("--replay", recorded.path, "--other-branch")
    for choice in (race, *(f"{race}:{rank}" for rank in losers)):
        other = record(command, *flags, choice)
        order = other.stdout.split()
        assert sorted(order) == ["1", "2", "3"] and "diverged" not in other.stderr
        overtakers = [r for r in losers if order.index(r) < [winner, *losers].index(r)]
        assert overtakers if choice == race else choice.split(":")[1] in overtakers
    assert f"lost by rank {winner}" in refusal(tmp_path, *flags, f"{race}:{winner}")
    assert "has no message race 9" in refusal(tmp_path, *flags, "9")
    assert "is not the number of a race" in refusal(tmp_path, *flags, "1:x")
    assert "--replay" in refusal(tmp_path, "--other-branch", race)


@pytest.mark.parametrize(
    ("way", "reason"),
    [
        ("threads", "several threads of rank 0"),
        ("persistent", "persistent receive from any rank"),
        ("long", "larger --trace-limit"),
    ],
)
def test_refusal_of_a_program(record, tmp_path, way, reason):
    recorded = record(job("mpich", "race.c", way, ranks=2), "--trace-limit", "100K")
    assert reason in refusal(tmp_path, "--replay", recorded.path)


def test_refusal_of_a_run(record, tmp_path):
    assert "missing" in refusal(tmp_path, "--replay", "missing")
    serial = record([build("crashes/handlers.c", flags=("-D_GNU_SOURCE",)), "settings"])
    assert "no messages or collectives" in refusal(tmp_path, "--replay", serial.path)
    with Job(tmp_path, launch("mpich", 2, program("endings.c", "mpich"), "finish"), 2) as running:
        assert "still running" in refusal(tmp_path, "--replay", running.run.path)
        running.go()
        running.finish()


@each_mpi
def test_started_once_a_rank(tmp_path, mpi):
    def run(name, seed, *flags, status=0):
        words = [PARLENS, "run", "--no-report", "-o", name, *flags, "--"]
        command = launch(mpi, 3, *words, build("replay/farm.c", mpi), seed)
        return execute(command, status, env=QUICK, cwd=tmp_path)

    recorded = run("first", 1)
    replayed = run("second", 2, "--replay", "first")
    assert replayed.stdout == recorded.stdout and "diverged" not in replayed.stderr
    refused = run("third", 3, "--replay", "missing", status=2)
    assert refused.stderr.count("parlens: ") == 1
    assert not refused.stdout
