"""The run directory: its size, its failures, and what it tells other people."""

import os
import random
import re
import shutil
import socket
from pathlib import Path

import pytest
from faults import Job, await_end, calls, each_storage, in_mount_namespace, kill, notices, program
from harness import PARLENS, Run, each_mpi, execute, launch, measure, parlens

ROUNDS = 600_000


def many_calls(*arguments):
    return launch("mpich", 1, program("many_calls.c", "mpich"), *arguments)


def stop_notice(run):
    return run.value("SELECT detail FROM notices WHERE name = 'measuring_stopped'")


@each_storage
def test_trace_limit_bounds_the_run_and_keeps_counts_exact(tmp_path, storage):
    env = {"PARLENS_STORAGE": storage}
    run = measure(tmp_path, many_calls(ROUNDS), "--trace-limit", "100K", env=env)
    assert sum(file.stat().st_size for file in (run.path / "processes").iterdir()) < 150_000
    assert calls(run, "MPI_Sendrecv") == {0: ROUNDS}
    assert run.tuples("SELECT sum(messages), sum(bytes) FROM traffic") == [(ROUNDS, 8 * ROUNDS)]
    traced = run.value("SELECT sum(calls) FROM events")
    assert 0 < traced < ROUNDS
    assert notices(run) == {"dropped_events": run.value("SELECT calls FROM run") - traced}
    assert re.search(r"complete only from 0 s to [\d.]+ m?s of", run.stderr)
    [(until, wall)] = run.tuples("SELECT traced_until_s, wall_s FROM run")
    late = parlens("report", run.path, "--time", f"{(until + wall) / 2}:", status=2)
    assert "--trace-limit" in late.stderr


def test_no_trace_at_all(tmp_path):
    run = measure(tmp_path, many_calls(5000), "--trace-limit", "0")
    assert calls(run, "MPI_Sendrecv") == {0: 5000}
    assert run.value("SELECT count(*) FROM events") == 0


def on_small_disk(directory, size, prepare, command, storage):
    """Measures onto a file system of that size, and returns a copy of the run."""
    script = f"""
        mkdir disk && mount -t tmpfs -o size={size} none disk
        {prepare}
        "$@"
        test ! -d disk/run || cp -r disk/run copy
    """
    words = in_mount_namespace(script, PARLENS, "run", "-o", "disk/run", "--", *command)
    result = execute(words, cwd=directory, env={"PARLENS_STORAGE": storage})
    return Run(directory / "copy", result.stdout, result.stderr)


@pytest.mark.parametrize("storage, size", [("local", "3m"), ("local", "1m"), ("network", "1m")])
def test_a_disk_that_fills_up_stops_only_the_measuring(tmp_path, storage, size):
    run = on_small_disk(tmp_path, size, "", many_calls(2 * ROUNDS), storage)
    assert run.stdout == "ok\n"
    assert "the disk is full" in run.stderr
    assert "the disk is full" in stop_notice(run)
    assert 0 < calls(run, "MPI_Sendrecv")[0] < 2 * ROUNDS
    assert run.tuples("SELECT ended, exit_status FROM run") == [("finished", 0)]


@each_storage
@pytest.mark.parametrize("free_pages", [0, 1, 2])
def test_a_disk_that_is_full_from_the_start(tmp_path, storage, free_pages):
    fill = f"head -c {(16 - free_pages) * 4096} /dev/zero > disk/ballast"
    run = on_small_disk(tmp_path, "64k", fill, many_calls(50_000), storage)
    assert run.stdout == "ok\n"
    assert "the disk is full" in run.stderr


@each_storage
def test_a_directory_that_turns_read_only_spares_the_program(tmp_path, storage):
    """Files that are open can still be written, but none can be made, renamed or removed."""
    script = """
        "$@" & until [ -e ready-0 ]; do sleep 0.02; done
        chmod a-w run run/processes && touch go && wait $!
    """
    powerless = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    words = [*powerless, PARLENS, "run", "-o", "run", "--", *many_calls(50_000, "pause")]
    env = {"PARLENS_STORAGE": storage}
    result = execute(["sh", "-ec", script, "sh", *words], cwd=tmp_path, env=env)
    assert result.stdout == "ok\n"
    assert "Permission denied" in result.stderr and "computing" in result.stderr
    execute(["chmod", "-R", "u+w", tmp_path / "run"])
    assert calls(Run(tmp_path / "run"), "MPI_Sendrecv") == {0: 50_000}
    assert notices(Run(tmp_path / "run")) == {}


def test_a_read_only_disk_is_refused_before_the_program_starts(tmp_path):
    script = 'mkdir disk && mount -t tmpfs -o ro none disk && exec "$@"'
    words = in_mount_namespace(script, PARLENS, "run", "-o", "disk/run", "--", "echo", "started")
    result = execute(words, cwd=tmp_path, status=2)
    assert result.stdout == ""
    assert "Read-only file system" in result.stderr


@pytest.mark.parametrize("blocks", [0, 100])
def test_a_tight_limit_on_file_size_spares_the_program(tmp_path, blocks):
    script = f'ulimit -f {blocks}; exec "$@"'
    command = [PARLENS, "run", "--", program("process.c"), "coroutines"]
    result = execute(["sh", "-c", script, "sh", *command], cwd=tmp_path)
    assert result.stdout == "ok\n"
    assert "ulimit -f" in result.stderr


def test_reaching_the_limit_on_file_size_stops_only_the_measuring(tmp_path):
    command = [program("many_calls.c", "mpich"), 4 * ROUNDS]
    limited = ["sh", "-c", 'ulimit -f 20000; exec "$@"', "sh", *command]
    run = measure(tmp_path, launch("mpich", 1, *limited))
    assert run.stdout == "ok\n"
    assert "ulimit -f" in stop_notice(run)


@pytest.mark.parametrize(
    "storage, rounds", [("local", ROUNDS), ("network", ROUNDS), ("network", 2000)]
)
def test_a_killed_keeper_stops_only_the_measuring(tmp_path, storage, rounds):
    with Job(tmp_path, many_calls(rounds, "pause"), 1, env={"PARLENS_STORAGE": storage}) as job:
        [keeper] = job.keepers()
        kill([keeper])
        await_end([keeper])
        job.go()
        run = job.finish()
    assert (run.status, run.stdout) == (0, "ok\n")
    assert "parlens-keeper was killed" in run.stderr
    if storage == "local":
        assert 1000 < calls(run, "MPI_Sendrecv")[0] < ROUNDS


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run whose program is gone, as on another machine."""
    directory = tmp_path_factory.mktemp("original")
    executable = shutil.copy(program("many_calls.c", "mpich"), directory)
    run = measure(directory, launch("mpich", 2, executable, 20_000))
    os.unlink(executable)
    return run


@pytest.fixture
def copy(original, tmp_path):
    return Run(Path(shutil.copytree(original.path, tmp_path / "copy", copy_function=shutil.copy)))


def cut(path, share):
    os.truncate(path, int(path.stat().st_size * share))


def scramble(path, share):
    content = bytearray(path.read_bytes())
    start = int(len(content) * share)
    content[start : start + 16] = random.Random(start).randbytes(16)
    path.write_bytes(content)


each_damage = pytest.mark.parametrize("damage", [cut, scramble])
WHOLE = {0: 20_000, 1: 20_000}


@each_damage
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.999])
def test_a_damaged_log_gives_the_rest_and_a_notice(copy, damage, share):
    damage(min(copy.path.glob("processes/*.log")), share)
    assert {"damaged_files", "unclosed_files"} & set(notices(copy))
    assert max(calls(copy, "MPI_Sendrecv").values()) == 20_000
    assert copy.value("SELECT sum(calls) FROM events") > 20_000
    assert "Note: " in copy.report()


def test_a_missing_log_is_a_missing_rank(copy):
    min(copy.path.glob("processes/*.log")).unlink()
    assert notices(copy)["missing_ranks"] == 1


@each_damage
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_damaged_tables_are_rebuilt(copy, damage, share):
    expected = copy.report("flat")
    damage(copy.path / "tables.sqlite", share)
    assert copy.report("flat") == expected


def test_tables_are_kept_for_one_build_only(copy, tmp_path):
    def stamp_after(command):
        execute([command, "report", copy.path])
        return (copy.path / "tables.sqlite").stat().st_mtime_ns

    own_id = re.search(r"Build ID: (\w+)", execute(["readelf", "-n", PARLENS]).stdout)[1]
    other = Path(shutil.copy(PARLENS, tmp_path))
    own_id = bytes.fromhex(own_id)
    other.write_bytes(PARLENS.read_bytes().replace(own_id, own_id[::-1]))
    assert stamp_after(PARLENS) == stamp_after(PARLENS) != stamp_after(other)


def test_a_changed_value_in_the_tables_is_noticed(copy):
    assert calls(copy, "MPI_Sendrecv") == WHOLE
    tables = copy.path / "tables.sqlite"
    tables.write_bytes(tables.read_bytes().replace(b"MPI_Sendrecv", b"MPI_Damaged!"))
    assert calls(copy, "MPI_Sendrecv") == WHOLE


@each_damage
@pytest.mark.parametrize("share", [0, 0.5])
def test_damaged_symbols_cost_only_names(copy, damage, share):
    damage(copy.path / "symbols", share)
    assert calls(copy, "MPI_Sendrecv") == WHOLE
    has_lines = copy.value("SELECT min(line) FROM profile WHERE name = 'MPI_Sendrecv'")
    assert has_lines or "shown by address" in copy.report()


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda run: cut(run / "manifest", 0), "is damaged"),
        (lambda run: scramble(run / "manifest", 0), "is damaged"),
        (lambda run: (run / "manifest").unlink(), "is not a run"),
        (lambda run: [cut(log, 0) for log in run.glob("processes/*")], "is damaged"),
        (lambda run: shutil.rmtree(run / "processes"), "processes"),
    ],
    ids=["empty_manifest", "scrambled_manifest", "no_manifest", "empty_logs", "no_processes"],
)
def test_an_unreadable_run_gives_a_clear_error(copy, spoil, message):
    spoil(copy.path)
    [line] = parlens("report", copy.path, status=2).stderr.splitlines()
    assert message in line


def test_no_output_replaces_a_part_of_a_run(copy):
    for file in [copy.path / "manifest", min(copy.path.glob("processes/*.log"))]:
        for words in (["export", "--to", "folded", "-o", file], ["view", "--html", file]):
            assert "part of a run" in parlens(*words, copy.path, status=2).stderr
    assert calls(copy, "MPI_Sendrecv") == WHOLE


def test_a_newer_format_is_refused(copy):
    manifest = copy.path / "manifest"
    manifest.write_text(re.sub(r"\d+\n", "999\n", manifest.read_text(), count=1))
    assert "format 999" in parlens("report", copy.path, status=2).stderr


def test_a_cut_manifest_leaves_the_measurement_readable(copy):
    cut(copy.path / "manifest", 0.5)
    assert calls(copy, "MPI_Sendrecv") == WHOLE
    assert copy.value("SELECT ended FROM run") == "finished"


def test_a_copied_and_moved_run_needs_no_program(original, copy, tmp_path):
    (copy.path / "tables.sqlite").unlink()
    moved = Run(copy.path.rename(tmp_path / "another name"))
    assert moved.report("flat") == original.report("flat")
    assert "many_calls.c:" in moved.report("flat")


def test_a_read_only_run_opens(original, copy):
    (copy.path / "tables.sqlite").unlink()
    script = 'mount --bind -o ro "$1" "$1"; shift; exec "$@"'
    report = execute(in_mount_namespace(script, copy.path, PARLENS, "report", copy.path, "flat"))
    assert report.stdout == original.report("flat")
    analyze = in_mount_namespace(script, copy.path, PARLENS, "analyze", copy.path)
    assert "Read-only file system" in execute(analyze, status=2).stderr


@each_mpi
def test_the_environment_has_what_matters_and_nothing_private(tmp_path, mpi):
    private = {"MY_DIARY": "private-1", "OMP_API_TOKEN": "private-2", "UCX_AUTH_KEY": "private-3"}
    command = launch(mpi, 2, program("late_rank.c", mpi), 1)
    run = measure(tmp_path, command, env={"OMP_NUM_THREADS": "3", **private})
    for rank in (0, 1):
        values = dict(run.tuples(f"SELECT key, value FROM environment WHERE rank = {rank}"))
        assert values["host"] == socket.gethostname()
        assert re.fullmatch(r"\d[\d,-]*", values["cpus"])
        assert {"openmpi": "Open MPI", "mpich": "MPICH"}[mpi] in values["mpi"]
        assert "-O2" in values["compiler"]
        assert values["OMP_NUM_THREADS"] == "3"
        assert not {"PATH", "HOME", *private} & set(values)
    for file in filter(Path.is_file, run.path.rglob("*")):
        content = file.read_bytes()
        for word in [*private, *private.values(), os.environ["PATH"]]:
            assert word.encode() not in content, file
