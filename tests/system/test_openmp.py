"""OpenMP programs run unchanged and are measured alike, on libgomp and on libomp."""

import shutil
import signal
from pathlib import Path

import pytest
from faults import Job, kill, notices
from harness import PROGRAMS, ROOT, build, execute, line_of, measure, parlens

TEAM = 3
SETTINGS = {"OMP_NUM_THREADS": str(TEAM), "OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}
FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fopenmp", "-fno-optimize-sibling-calls")

each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def library(compiler, name):
    return Path(execute([compiler, f"-print-file-name={name}"]).stdout.strip())


def program(source, compiler, flags=FLAGS):
    if compiler == "gcc-on-libomp":
        compiler, flags = "gcc", (*flags, "-Wl,--as-needed", "-l:libomp.so.5")
    if source.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    return build(f"threads/{source}", None, (*flags, "-latomic"), compiler)


def play(directory, source, compiler, scenario, env=None, **options):
    command = [program(source, compiler), scenario]
    return measure(directory, command, "--no-report", env=SETTINGS | (env or {}), **options)


def counts(run):
    return dict(run.tuples("SELECT name, sum(calls) FROM profile WHERE calls GROUP BY 1"))


def assert_sound(run):
    assert notices(run).keys() <= {"dynamic_balancing"}
    [(path, expected, unfinished)] = run.tuples(
        "SELECT (SELECT total(time_s) FROM critical_path), wall_s - overhead_s,"
        " (SELECT count(*) FROM stored_unfinished) FROM run"
    )
    assert path == pytest.approx(expected, rel=0.05, abs=0.005)
    assert not unfinished


CONSTRUCTS = {
    "schedules": {"omp parallel": 12, "omp end parallel": 7 * TEAM + 13},
    "sharing": {"omp for": 2 * TEAM, "omp sections": TEAM, "omp ordered": 100},
    "locks": {"omp critical": 600, "omp_set_lock": 300, "omp_unset_nest_lock": 600},
    "cancel": {"omp parallel": 3, "omp end parallel": 3 * TEAM},
    "from_threads": {"omp parallel": 37, "pthread_create": 3, "pthread_join": 3},
    "forks": {"omp parallel": 14},
    "keep_errno": {},
}

TASKS = {
    "recursion": {"omp task": 8360, "omp taskwait": 4180},
    "loops": {"omp taskloop": 3},
    "reductions": {"omp task": 200 + TEAM, "omp for": TEAM},
    "dependences": {"omp task": 14},
    "detached": {"omp task": 3},
    "untied": {"omp task": 200, "omp taskwait": 100},
    "copies": {"omp task": 30},
    "late_locks": {"omp_set_lock": 1000, "omp_unset_lock": 1000},
    "regions_in_tasks": {"omp parallel": 7, "omp end parallel": 12 + TEAM, "omp task": 19},
    "cancelled": {"omp taskgroup": 1},
}


@each_compiler
@pytest.mark.parametrize("scenario", [*CONSTRUCTS, *TASKS])
def test_results_are_unchanged_and_calls_exact(tmp_path, compiler, scenario):
    run = play(tmp_path, "tasks.cpp" if scenario in TASKS else "constructs.c", compiler, scenario)
    assert run.stdout == "ok\n"
    expected = (CONSTRUCTS | TASKS)[scenario]
    found = counts(run)
    assert {name: found.get(name) for name in expected} == expected
    assert "pthread_mutex_lock" not in found, "the runtime's own locks are not the program's"
    assert_sound(run)


def test_gcc_programs_are_measured_on_libomp_too(tmp_path):
    executable = program("constructs.c", "gcc-on-libomp")
    assert "libgomp" not in execute(["readelf", "--dynamic", executable]).stdout
    run = play(tmp_path, "constructs.c", "gcc-on-libomp", "locks")
    assert counts(run).items() >= CONSTRUCTS["locks"].items()
    assert_sound(run)


@pytest.mark.parametrize("scenario", ["child_has_pool", "at_exit"])
def test_workers_of_late_regions_leave_their_last_barrier(tmp_path, scenario):
    run = play(tmp_path, "constructs.c", "gcc", scenario)
    last_calls = "SELECT name, max(start_s) FROM events WHERE thread > 0 GROUP BY process, thread"
    assert [name for name, _ in run.tuples(last_calls)] == ["omp idle"] * (TEAM - 1)
    assert_sound(run)


@each_compiler
def test_teams_on_the_host_continue_the_path(tmp_path, compiler):
    run = play(tmp_path, "constructs.c", compiler, "league")
    paths = run.tuples("SELECT DISTINCT path FROM profile WHERE name = 'in_team'")
    assert paths == [("main;play;league;in_team",)]
    assert_sound(run)


def paths_of(run, name):
    rows = run.tuples(
        f"SELECT path, count(DISTINCT thread) FROM profile WHERE name = '{name}' GROUP BY 1"
    )
    return dict(rows)


def lines_of(run, name):
    return {line for (line,) in run.tuples(f"SELECT line FROM profile WHERE name = '{name}'")}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", "-O0 -g"),
        ("gcc", "-O2 -g"),
        ("gcc", "-O2"),
        ("g++", "-O2 -g"),
        ("clang", "-O0 -g"),
        ("clang", "-O2 -g"),
        ("gcc-on-libomp", "-O2 -g"),
    ],
)
def test_every_thread_has_the_path_of_the_opener(tmp_path, compiler, flags):
    executable = program("paths.c", compiler, (*flags.split(), "-fopenmp"))
    run = measure(tmp_path, [executable], "--no-report", env=SETTINGS)
    threads = paths_of(run, "leaf")
    assert threads.pop("main;tasks;leaf") >= 1
    assert threads.pop("main;nested;leaf") >= 2
    assert threads == {
        "main;plain;leaf": 2,
        "main;tail;leaf": 2,
        "main;alone;leaf": 1,
        "main;inlined;leaf": 2,
    }
    assert paths_of(run, "omp barrier").keys() <= {
        "main;plain;omp barrier",
        "main;tasks;omp barrier",
    }
    assert all(path.count(";") == 2 for path in paths_of(run, "omp critical"))
    if "-g" in flags:
        source = "threads/paths.c"
        assert lines_of(run, "omp parallel") >= {line_of(source, "plain"), line_of(source, "tail")}
        assert line_of(source, "barrier") in lines_of(run, "omp barrier")
        assert lines_of(run, "omp task") == {line_of(source, "task")}


@each_compiler
def test_threads_agree_in_a_stripped_program(tmp_path, compiler):
    executable = program("paths.c", compiler, ("-O0", "-s", "-fopenmp"))
    run = measure(tmp_path, [executable], "--no-report", env=SETTINGS)
    barriers = paths_of(run, "omp barrier")
    assert {(path.count(";"), threads) for path, threads in barriers.items()} == {(2, 2)}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_regions_are_lines_of_their_procedures(tmp_path, level):
    executable = build("threads/paths.f90", None, (level, "-g", "-fopenmp", "-fno-inline"))
    run = measure(tmp_path, [executable], "--no-report", env=SETTINGS)
    procedures = ["paths", "paths;in_module", "paths;outside", "paths;inner"]
    assert paths_of(run, "leaf") == {f"{path};leaf": 2 for path in procedures}
    assert lines_of(run, "omp_set_nest_lock") == {line_of("threads/paths.f90", "lock")}
    assert None not in lines_of(run, "omp parallel")


@each_compiler
def test_recursive_tasks_have_few_paths(tmp_path, compiler):
    run = play(tmp_path, "tasks.cpp", compiler, "recursion")
    assert run.value("SELECT count(DISTINCT path_id) FROM profile") < 300
    assert all(path.startswith("main;play;recursion;fib;") for path in paths_of(run, "omp task"))


@each_compiler
def test_dependences_are_edges(tmp_path, compiler):
    run = play(tmp_path, "tasks.cpp", compiler, "chain")
    chain = run.value("SELECT total(total_s) FROM profile WHERE name = 'link_of_chain'")
    on_path = run.value("SELECT total(time_s) FROM critical_path WHERE name = 'link_of_chain'")
    assert on_path == pytest.approx(chain, rel=0.25)
    whatif = parlens("whatif", run.path, "--speedup", "link_of_chain=2", "--format", "csv")
    assert float(whatif.stdout.split(",")[-1]) == pytest.approx(chain / 2, rel=0.3)


@each_compiler
def test_exit_inside_a_region(tmp_path, compiler):
    run = play(tmp_path, "constructs.c", compiler, "exit_inside", status=7)
    assert counts(run)["omp barrier"] == TEAM


@each_compiler
def test_a_killed_job_shows_where_its_workers_were(tmp_path, compiler):
    command = [program("constructs.c", compiler), "hang"]
    with Job(tmp_path, command, 1, "--no-report", env=SETTINGS) as job:
        kill(job.ranks)
        run = job.finish()
    assert run.status == 128 + signal.SIGKILL
    assert paths_of(run, "omp barrier") == {"main;play;hang;omp barrier": TEAM}


def test_a_tool_of_the_user_keeps_its_place(tmp_path):
    tool = build("threads/tool.c", None, ("-shared", "-fPIC"))
    run = play(tmp_path, "constructs.c", "clang", "locks", {"OMP_TOOL_LIBRARIES": str(tool)})
    assert run.stdout == "the tool was asked\nok\n"
    assert "unmeasured_openmp" in notices(run)


@pytest.mark.parametrize("runtimes", ["libgomp libgomq", "libomp", "libgomp libomp"])
def test_plugins_keep_their_own_runtimes(tmp_path, runtimes):
    """libgomq is a private copy of libgomp, as Python's packages bring."""

    def copy_renamed(source, target):
        target.write_bytes(source.read_bytes().replace(b"libgomp.so.1\0", b"libgomq.so.1\0"))

    plugins = []
    for runtime in runtimes.split():
        compiler = "clang" if runtime == "libomp" else "gcc"
        plugin = program("plugin.c", compiler, (*FLAGS, "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN"))
        plugins.append(tmp_path / f"on-{runtime}.so")
        (copy_renamed if runtime == "libgomq" else shutil.copy)(plugin, plugins[-1])
    copy_renamed(library("gcc", "libgomp.so.1"), tmp_path / "libgomq.so.1")
    run = measure(tmp_path, [build("threads/host.c"), *plugins], "--no-report", env=SETTINGS)
    parts = sum(2 + 2 * (place + 2) for place in range(len(plugins)))
    found = counts(run)
    assert (found["omp parallel"], found["omp critical"]) == (3 * len(plugins), parts)


def test_locks_go_to_the_runtime_that_their_code_was_linked_with(tmp_path):
    locks = program("two_runtimes.c", "clang", (*FLAGS, "-shared", "-fPIC", "-DLIBRARY"))
    shutil.copy(locks, tmp_path / "liblocks.so")
    source = PROGRAMS / "threads" / "two_runtimes.c"
    execute(["gcc", *FLAGS, source, "-L.", "-llocks", "-Wl,-rpath,$ORIGIN"], cwd=tmp_path)
    run = measure(tmp_path, ["./a.out"], "--no-report", env=SETTINGS)
    assert counts(run)["omp_set_lock"] == 2


def test_our_numbers_are_those_of_omp_tools_h(tmp_path):
    source = tmp_path / "numbers.c"
    source.write_text(
        """
        #include <stddef.h>
        #include <omp-tools.h>
        #include "adapters/openmp/ompt_abi.h"
        #define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a);
        #define NUMBER(name, value) SAME(ompt_##name, value)
        PL_OMPT_NUMBERS(NUMBER)
        SAME(sizeof(ompt_data_t), sizeof(struct pl_ompt_data))
        SAME(sizeof(ompt_dependence_t), sizeof(struct pl_ompt_dependence))
        SAME(sizeof(ompt_start_tool_result_t), sizeof(struct pl_ompt_tool))
        SAME(offsetof(ompt_dependence_t, dependence_type),
             offsetof(struct pl_ompt_dependence, type))
        SAME(offsetof(ompt_frame_t, exit_frame), offsetof(struct pl_ompt_frame, exit_frame))
        """
    )
    execute(["clang", "-fsyntax-only", "-I", ROOT / "src", source])
