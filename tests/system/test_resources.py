"""Files, memory and counters."""

import json
import os
import re
import signal

import pytest
from harness import (
    PARLENS,
    build,
    each_mpi,
    execute,
    launch,
    line_of,
    measure,
    parlens,
    require_perf,
)

MIB = 1 << 20
MEMORY = "resources/memory.c"
BY_FILE = "SELECT filename, sum(bytes_read), sum(bytes_written) FROM io GROUP BY 1"


def by_file(run):
    return {name.split("/")[-1]: (read, written) for name, read, written in run.tuples(BY_FILE)}


@pytest.mark.parametrize(
    "flags", ["-O0", "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -D_GNU_SOURCE"]
)
def test_each_byte_of_posix_and_stdio_is_counted_once(tmp_path, flags):
    source = "resources/files.c"
    program = build(source, None, ("-g", *flags.split()))
    run = measure(tmp_path, [program], "--no-report")
    assert by_file(run) == {
        "plain.bin": (400, 10515),
        'short, "odd".txt': (0, 100),
        "long.txt": (200000, 200000),
        "even.bin": (100000, 533328),
        "odd.bin": (0, 266672),
        "(not opened)": (0, 0),
    }
    [row] = run.rows("SELECT * FROM io WHERE name = 'write'")
    assert (row["path"], row["calls"]) == ("main;with_descriptors;write", 10)
    assert (row["filename"], row["line"]) == (f"{tmp_path}/plain.bin", line_of(source, "write"))
    assert row["total_s"] == pytest.approx(
        run.value("SELECT self_s FROM profile WHERE name = 'write'"), rel=0.3
    )
    assert run.value("SELECT sum(calls) FROM io WHERE name = 'fwrite'") == 100000
    assert run.value("SELECT count(*) FROM events WHERE name = 'fwrite'") < 1000
    assert "long.txt" in run.report("io")
    assert run.stdout == execute([program], cwd=tmp_path).stdout
    assert run.notices() == {}


@pytest.mark.parametrize("flags", ["-O0", "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"])
def test_the_rarer_ways_to_a_file_are_counted_too(tmp_path, flags):
    program = build("resources/rare_files.c", None, ("-g", "-D_GNU_SOURCE", *flags.split()))
    run = measure(tmp_path, [program], "--no-report")
    assert by_file(run) == {
        "printed": (15, 5),
        "sent": (0, 5),
        "copied": (0, 5),
        "still there (deleted)": (0, 1),
        "input": (8, 8),
        "output": (0, 3),
        "numbers": (208000, 208000),
    }
    assert run.stdout == execute([program], cwd=tmp_path).stdout
    assert run.value("SELECT total(total_s) FROM io WHERE name = 'sendfile'") <= run.value(
        "SELECT raw_s * 1.001 FROM profile WHERE name = 'sendfile'"
    )


@each_mpi
def test_mpi_io_is_not_counted_again_as_posix(tmp_path, mpi):
    source = "resources/parallel_file.c"
    run = measure(tmp_path, launch(mpi, 2, build(source, mpi)), "--no-report")
    assert run.stdout == "5\n5\n"
    assert run.tuples(BY_FILE) == [(f"{tmp_path}/field.bin", 2 * 120, 2 * 24080)]
    writes = "SELECT rank, calls, line FROM io WHERE name = 'MPI_File_write_at_all'"
    assert run.tuples(writes) == [(rank, 3, line_of(source, "write")) for rank in (0, 1)]
    assert run.value("SELECT count(*) FROM io WHERE name NOT LIKE 'MPI_File%'") == 0


def test_fortran_output_has_its_statement(tmp_path):
    source = "resources/records.f90"
    run = measure(tmp_path, [build(source)], "--no-report")
    assert run.tuples("SELECT caller, line, sum(bytes_written) FROM io WHERE bytes_written") == [
        ("records", line_of(source, "write"), 800000)
    ]


def test_resident_size_is_followed_without_being_asked_for(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "peak"], "--no-report")
    sizes = [size for (size,) in run.tuples("SELECT resident_bytes FROM memory ORDER BY time_s")]
    assert max(sizes[0], sizes[-1]) < 20 * MIB and 64 * MIB < max(sizes) < 84 * MIB
    assert run.value("SELECT max(peak_bytes) FROM memory") >= max(sizes)
    assert run.value("SELECT count(*) FROM allocations") == 0
    assert "\n\nparlens run --memory" in run.report("memory")


def test_growth_just_before_the_exit_is_seen(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "build"], "--no-report")
    assert run.value("SELECT max(peak_bytes) FROM memory") > 64 * MIB


def held_at_peak(run):
    return dict(run.tuples("SELECT line, peak_bytes FROM allocations WHERE peak_bytes > 1000"))


def test_allocation_sites_at_the_peak(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "peak"], "--no-report", "--memory")
    held = {"grid": 64 * MIB, "grown": 8 * MIB, "small": 900000}
    assert held_at_peak(run) == {line_of(MEMORY, mark): size for mark, size in held.items()}
    early = f"SELECT bytes, peak_bytes FROM allocations WHERE line = {line_of(MEMORY, 'early')}"
    assert run.tuples(early) == [(30 * MIB, 0)]
    assert f"memory.c:{line_of(MEMORY, 'grid')}" in run.report("memory")


def test_memory_is_shown_by_the_callers_of_a_wrapper(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "wrapped"], "--no-report", "--memory")
    largest = run.report("memory").split("allocate for many.")[1].strip().splitlines()[1]
    assert largest.split()[-3:] == ["allocate", "for_mesh", f"memory.c:{line_of(MEMORY, 'mesh')}"]


def test_a_failed_realloc_leaves_the_block_to_its_line(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "refused"], "--no-report", "--memory")
    held = {line_of(MEMORY, "kept"): MIB, line_of(MEMORY, "paged"): 2 * MIB}
    assert held_at_peak(run) == held
    assert run.value("SELECT count(*) FROM allocations WHERE name = 'realloc'") == 0


def test_a_childs_lines_are_told_from_its_parents(tmp_path):
    run = measure(tmp_path, [build(MEMORY), "forked"], "--no-report", "--memory")
    large = "SELECT process, line FROM allocations WHERE peak_bytes > 1000"
    assert run.tuples(large) == [(0, line_of(MEMORY, "parent")), (1, line_of(MEMORY, "child"))]
    assert "process" in run.report("memory", "--all").split("What each line held")[1]


def test_a_librarys_fork_handler_may_allocate(tmp_path):
    source = "resources/fork_handlers.c"
    library = build(source, None, ("-shared", "-fPIC", "-DLIBRARY"))
    program = build(source, None, ("-Wl,--no-as-needed", str(library)))
    assert measure(tmp_path, [program], "--no-report", "--memory").stdout == "0\n"


def test_a_killed_run_has_its_peak(tmp_path):
    command = [build(MEMORY), "killed"]
    run = measure(tmp_path, command, "--no-report", "--memory", status=128 + signal.SIGKILL)
    assert held_at_peak(run)[line_of(MEMORY, "grid")] == 64 * MIB
    assert run.value("SELECT max(resident_bytes) FROM memory") > 64 * MIB


@each_mpi
def test_what_a_runtime_allocates_belongs_to_its_call(tmp_path, mpi):
    run = measure(tmp_path, launch(mpi, 2, build("mpi/ring.c", mpi)), "--no-report", "--memory")
    start_up = "SELECT rank FROM allocations WHERE name = 'MPI_Init' AND peak_bytes > 10000"
    assert run.tuples(start_up) == [(0,), (1,)]


def count(run, counter, function):
    rows = f"FROM counters WHERE counter = '{counter}' AND path LIKE '%;{function}%'"
    return run.value(f"SELECT total(value) {rows}")


@pytest.mark.parametrize("sampler", ["auto", "timer"], ids=["perf", "without perf"])
def test_software_counters_by_call_path(tmp_path, sampler):
    options = ["--counters", "faults,cs", "--counters", "task-clock,page-faults"]
    env = {"PARLENS_SAMPLER": sampler}
    run = measure(tmp_path, [build(MEMORY), "counted"], "--no-report", *options, env=env)
    assert count(run, "page-faults", "many_faults") == pytest.approx(40000, rel=0.05)
    assert count(run, "page-faults", "few_faults") == pytest.approx(5000, rel=0.2)
    assert count(run, "context-switches", "naps") >= 49
    assert 0 < count(run, "task-clock", "counted") / 1e9 < run.value("SELECT wall_s FROM run")
    assert "page-faults" in run.report("counters")


def test_counters_that_stay_at_zero_are_not_asked_for_again(tmp_path):
    require_perf()
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), PARLENS, "run", "-o", "run"]
    execute([*command, "--counters", "cpu-migrations", "--", "true"], cwd=tmp_path)
    report = parlens("report", tmp_path / "run", "counters").stdout
    assert report.split("\nNote: threads were switched out")[0] == "All counters stayed at 0.\n"


def test_a_program_that_takes_the_counters_descriptors_keeps_its_data(tmp_path):
    require_perf()
    options = ["--no-report", "--counters", "page-faults,cpu-migrations"]
    run = measure(tmp_path, [build(MEMORY), "closes_all"], *options)
    assert run.stdout == "33\n"
    assert run.notices() == {"missing_counters": 1}
    assert count(run, "page-faults", "many_faults") == pytest.approx(40000, rel=0.05)


@pytest.mark.parametrize("name, hint", [("page-fault", "did you mean 'page-faults'"), ("", "")])
def test_an_unknown_counter_gets_the_list_of_those_that_exist(tmp_path, name, hint):
    result = parlens("run", "--counters", name, "--", "true", status=2, cwd=tmp_path)
    assert hint in result.stderr and "it has page-faults, " in result.stderr
    assert not list(tmp_path.iterdir())


def test_time_switched_out_can_be_subtracted(tmp_path):
    program = build("functions/loops.c", "mpich")
    run = measure(tmp_path, ["taskset", "-c", "0", *launch("mpich", 2, program)], "--no-report")

    def in_relax(*options):
        rows = json.loads(run.report("flat", "--format=json", *options))
        return sum(row["total_s"] for row in rows if row["name"] == "relax")

    off = "SELECT total(self_s) FROM profile WHERE kind = 'switched_out' AND path LIKE '%;relax;%'"
    assert run.value(off) > 0.3 * in_relax()
    assert in_relax("--on-cpu") == pytest.approx(in_relax() - run.value(off))
    shares = [
        int(re.findall(r"switched out for (\d+)%", run.report("flat", *options))[0])
        for options in ([], ["--on-cpu"])
    ]
    assert shares[1] == pytest.approx(shares[0], abs=10)


@pytest.mark.parametrize("words, events", [([], 2), (["yield"], 0)], ids=["long", "short"])
def test_threads_with_short_turns_on_a_core_give_up_perf_and_are_still_sampled(
    tmp_path, words, events
):
    require_perf()
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run = measure(tmp_path, [*one_core, build("resources/turns.c"), *words], "--no-report")
    assert run.stdout == f"{events} events, 0 hooks\n"
    later = "SELECT total(self_s) FROM profile WHERE path LIKE '%;afterwards%' AND kind"
    assert run.value(f"{later} = 'function'") == pytest.approx(0.4, rel=0.3)
    assert run.value(f"{later} = 'switched_out'") > 0.2
