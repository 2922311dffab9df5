"""A crash is reported on its line, and goes on as it would without Parlens."""

import resource
import signal
import sys
from pathlib import Path

import pytest
from faults import FLAGS, Job, await_truth, each_storage
from harness import build, each_mpi, execute, launch, line_of, measure

SERIAL = "crashes/serial.c"
HANDLERS = "crashes/handlers.c"
RANKS = "crashes/ranks.c"


def limit(core_bytes):
    def apply():
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (core_bytes, hard))
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        resource.setrlimit(resource.RLIMIT_STACK, (2 << 20, hard))

    return apply


def compare(directory, command, *flags, env=None):
    """Measures a command that must end as it does alone, and with the same output."""
    options = {"status": None, "env": env, "preexec_fn": limit(0)}
    alone = execute(command, cwd=directory, **options)
    run = measure(directory, command, *flags, **options)
    assert "check failed" not in alone.stderr + run.stderr
    assert run.status == (alone.returncode if alone.returncode >= 0 else 128 - alone.returncode)
    assert run.stdout == alone.stdout
    return run


def serial(scenario):
    return [build(SERIAL, None, (*FLAGS, "-fopenmp")), scenario]


def crashes(run, columns="signal, line"):
    return run.tuples(f"SELECT {columns} FROM crashes")


@pytest.mark.parametrize(
    ("scenario", "name", "reason"),
    [
        ("null_pointer", "SIGSEGV", "null pointer access at address 0x0"),
        ("division", "SIGFPE", "integer division by zero"),
        ("short_file", "SIGBUS", "no memory behind address"),
        ("illegal", "SIGILL", "illegal instruction"),
        ("aborts", "SIGABRT", "aborted"),
        ("assertion", "SIGABRT", "failed assertion"),
        ("in_libc", "SIGSEGV", "null pointer access"),
    ],
)
def test_signal_and_line(tmp_path, scenario, name, reason):
    run = compare(tmp_path, serial(scenario))
    line = line_of(SERIAL, scenario)
    [crash] = run.rows("SELECT * FROM crashes")
    assert (crash["signal"], crash["line"]) == (name, line)
    assert reason in crash["reason"] and "rip=0x" in crash["registers"]
    assert scenario in crash["path"].split(";")
    assert run.tuples("SELECT kind, severity, line FROM problems") == [("crash", "error", line)]
    assert name in run.stderr and f"serial.c:{line}" in run.stderr


@pytest.mark.parametrize(
    ("scenario", "thread"),
    [
        ("overflow", 0),
        ("overflow_in_thread", 1),
        ("overflow_in_team", 1),
        ("overflow_with_handler", 0),
    ],
)
def test_stack_overflow(tmp_path, scenario, thread):
    # A sample that comes in the stack's last bytes would take the blame.
    run = compare(tmp_path, serial(scenario), "--sample-rate", "0")
    [(found, reason, path)] = crashes(run, "thread, reason, path")
    assert (found, run.status) == (thread, 128 + signal.SIGSEGV)
    assert reason.startswith("stack overflow") and path.endswith(";descend")
    assert len(run.stderr.splitlines()) < 60


def test_all_threads_of_a_team(tmp_path):
    run = compare(tmp_path, serial("whole_team"))
    assert crashes(run) == [("SIGSEGV", line_of(SERIAL, "null_pointer"))]


@each_storage
def test_forked_child(tmp_path, storage):
    run = compare(tmp_path, serial("child"), "--no-report", env={"PARLENS_STORAGE": storage})
    line = line_of(SERIAL, "null_pointer")
    assert crashes(run, "rank, process, line") == [(0, 1, line)]
    assert f"serial.c:{line}" in run.stderr


def test_uncaught_exception(tmp_path):
    run = compare(tmp_path, [build("crashes/uncaught.cpp")])
    assert crashes(run) == [("SIGABRT", line_of("crashes/uncaught.cpp", "throw"))]
    assert "no luck" in run.stderr


def test_fortran_backtrace(tmp_path):
    source = "crashes/unassociated.f90"
    run = compare(tmp_path, [build(source, flags=("-g",))])
    assert crashes(run) == [("SIGSEGV", line_of(source, "store"))]
    assert "Backtrace for this error" in run.stderr


def test_python_faulthandler(tmp_path):
    script = "import ctypes; ctypes.string_at(8)"
    run = compare(tmp_path, [sys.executable, "-X", "faulthandler", "-c", script])
    [(name, reason)] = crashes(run, "signal, reason")
    assert name == "SIGSEGV" and reason.startswith("null pointer access")
    assert "Fatal Python error: Segmentation fault" in run.stderr


def test_address_sanitizer(tmp_path):
    program = build(SERIAL, None, (*FLAGS, "-fopenmp", "-fsanitize=address"))
    run = compare(tmp_path, [program, "null_pointer"], env={"ASAN_OPTIONS": "symbolize=0"})
    assert "AddressSanitizer: SEGV" in run.stderr
    assert crashes(run) == [("SIGSEGV", line_of(SERIAL, "null_pointer"))]


def test_core_dump(tmp_path):
    if not Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        pytest.skip("this system does not write cores into the working directory")
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if not hard:
        pytest.skip("the hard limit forbids cores")
    run = measure(tmp_path, serial("null_pointer"), status=139, preexec_fn=limit(hard))
    [core] = tmp_path.glob("core*")
    registers = dict(word.split("=") for word in crashes(run, "registers")[0][0].split())
    with core.open("rb") as file:
        start = file.read(1 << 16)
    core.unlink()
    # The first note is the failed thread's prstatus, whose registers begin at byte 112.
    status = start[start.index(b"CORE\0") + 8 :]
    assert status[0] == signal.SIGSEGV
    assert int.from_bytes(status[112 + 16 * 8 :][:8], "little") == int(registers["rip"], 16)


@pytest.mark.parametrize(
    "scenario",
    [
        "settings",
        "returns",
        "large_handler",
        "jumps",
        "jumps_and_fails",
        "jumps_and_is_killed",
        "survives_sigabrt",
    ],
)
def test_a_program_that_recovers_has_no_crash(tmp_path, scenario):
    run = compare(tmp_path, [build(HANDLERS, None, FLAGS), scenario])
    assert crashes(run) == []


@pytest.mark.parametrize("scenario", ["exits", "raises", "aborts"])
def test_a_handler_that_ends_the_program_keeps_the_first_fault(tmp_path, scenario):
    run = compare(tmp_path, [build(HANDLERS, None, FLAGS), scenario])
    assert crashes(run) == [("SIGSEGV", line_of(HANDLERS, "touch"))]


def test_crash_after_a_recovery(tmp_path):
    run = compare(tmp_path, [build(HANDLERS, None, FLAGS), "jumps_and_crashes"])
    assert crashes(run) == [("SIGABRT", line_of(HANDLERS, "after_jump"))]


@each_mpi
@pytest.mark.parametrize(("where", "storage"), [("own_code", "network"), ("in_mpi", "local")])
def test_only_the_rank_that_failed_is_named(tmp_path, mpi, where, storage):
    command = launch(mpi, 3, build(RANKS, mpi, FLAGS), *[where] * (where == "in_mpi"))
    others = "SELECT rank, name, line FROM status WHERE rank != 1 AND thread = 0"
    waiting = [(rank, "MPI_Recv", line_of(RANKS, "waits")) for rank in (0, 2)]
    with Job(tmp_path, command, 3, env={"PARLENS_STORAGE": storage}) as job:
        logs = job.run.path / "processes"
        await_truth(lambda: sum(log.stat().st_size > 0 for log in logs.glob("*.log")) == 3, "logs")
        await_truth(lambda: job.run.tuples(others) == waiting, "the receives")
        job.go()
        run = job.finish()
    line = line_of(RANKS, where)
    assert run.tuples("SELECT kind, rank, line FROM problems") == [("crash", 1, line)]
    assert run.tuples(others) == waiting
    assert f"ranks.c:{line}" in run.stderr and f"ranks.c:{waiting[0][2]}" in run.stderr
    # The handler is Open MPI's own or, where that is loaded, the one of UCX.
    assert mpi != "openmpi" or "address not mapped" in run.stderr.lower()
