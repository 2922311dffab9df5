"""The recorder is a harmless guest, and measures programs that do unusual things."""

import os
import shutil
import signal

import pytest
from faults import calls, each_storage, notices, program, time_in
from harness import RECORDER, each_mpi, execute, launch, line_of, measure

OFTEN = ("--sample-rate", "20000")
each_sampler = pytest.mark.parametrize("sampler", ["auto", "timer"])


def play(directory, executable, scenario, **options):
    """Measures a scenario that checks itself, with as many samples as can be had."""
    run = measure(directory, [executable, scenario], *OFTEN, **options)
    assert run.stdout.endswith("ok\n")
    return run


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    directory = tmp_path_factory.mktemp("loader")
    for name in ("first", "second"):
        plugin = program("plugin.c", None, "-shared", "-fPIC", f"-DWORKER={name}_worker")
        shutil.copy(plugin, directory / f"lib{name}.so")
    return shutil.copy(program("loader.cpp", None, "-Wl,-rpath,$ORIGIN"), directory)


def test_samples_in_the_loader_malloc_and_throws_do_not_deadlock(tmp_path, loader):
    run = play(tmp_path, loader, "locks")
    assert time_in(run, "use_plugin") > 0
    assert time_in(run, "throw_past_guard") > 0


def test_unloaded_plugins_keep_their_names(tmp_path, loader):
    run = play(tmp_path, loader, "plugins")
    assert time_in(run, "first_worker") > 0.03
    assert time_in(run, "second_worker") > 0.03
    if "one address" not in run.stdout:
        pytest.skip("the names are right, but the loader gave the plug-ins two addresses")


@each_sampler
@pytest.mark.parametrize(
    "scenario",
    [
        "sleeps",
        "short_polls",
        "own_profiler",
        "own_urgent_handler",
        "child_resets_handler",
        "block_all",
        "keep_errno",
    ],
)
def test_signals_work_as_without_parlens(tmp_path, scenario, sampler):
    run = play(tmp_path, program("signals.c"), scenario, env={"PARLENS_SAMPLER": sampler})
    assert time_in(run, "compute") > 0
    assert notices(run) == {}


def test_the_keeper_is_no_child_of_the_program(tmp_path):
    def block_sigchld():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    play(tmp_path, program("process.c"), "no_children", preexec_fn=block_sigchld)


@each_storage
def test_descriptors_are_as_without_parlens(tmp_path, storage):
    executable = program("process.c")
    run = play(tmp_path, executable, "list_descriptors", env={"PARLENS_STORAGE": storage})
    assert run.stdout == execute([executable, "list_descriptors"]).stdout


@each_storage
def test_closing_all_descriptors_does_no_harm(tmp_path, storage):
    run = play(
        tmp_path, program("process.c"), "close_descriptors", env={"PARLENS_STORAGE": storage}
    )
    assert run.tuples("SELECT DISTINCT thread FROM profile WHERE name = 'compute' ORDER BY 1") == [
        (0,),
        (1,),
    ]
    assert notices(run) == {}


@each_storage
def test_many_short_threads(tmp_path, storage):
    run = play(tmp_path, program("process.c"), "short_threads", env={"PARLENS_STORAGE": storage})
    # A thread that got no sample is left out.
    assert 100 < run.value("SELECT threads FROM run") <= 501
    assert notices(run) == {}


def test_samples_in_the_constructors_of_libraries_have_whole_paths(tmp_path):
    library = program("constructor.c", None, "-shared", "-fPIC")
    run = measure(tmp_path, ["env", f"LD_PRELOAD={RECORDER}:{library}", "true"])
    [(path,)] = run.tuples("SELECT DISTINCT path FROM profile WHERE name = 'prepare'")
    assert "(unknown callers)" not in path


def test_a_thread_with_a_small_stack(tmp_path):
    assert time_in(play(tmp_path, program("process.c"), "smallest_stack"), "compute") > 0


def test_makecontext_stacks(tmp_path):
    run = play(tmp_path, program("process.c"), "coroutines")
    sql = "SELECT total(raw_s) FROM profile WHERE path LIKE '%run_coroutine;compute'"
    assert run.value(sql) > 0.05


def test_a_c11_thread_is_measured_and_gives_its_result(tmp_path):
    run = play(tmp_path, program("process.c"), "standard_thread")
    assert time_in(run, "compute_in_standard_thread") > 0.02
    assert calls(run, "thrd_join") == {0: 1}


def test_measuring_raises_no_floating_point_flag(tmp_path):
    run = play(tmp_path, program("process.c"), "exact_arithmetic")
    assert calls(run, "pthread_create") == {0: 3}


def test_a_program_built_with_address_sanitizer(tmp_path):
    run = play(tmp_path, program("process.c", None, "-fsanitize=address"), "close_descriptors")
    assert time_in(run, "compute") > 0
    assert "Sanitizer" not in run.stderr


def test_sleep_is_an_entry_of_its_own_with_its_line(tmp_path):
    run = measure(tmp_path, [program("process.c"), "nap"])
    sql = "SELECT total(self_s) FROM profile WHERE name = '(asleep)' AND path LIKE '%;nap;%'"
    assert run.value(sql) > 0.15
    [(name, line, asleep)] = run.tuples(
        "SELECT name, line, asleep_s FROM lines ORDER BY asleep_s DESC LIMIT 1"
    )
    assert (name, line) == ("nap", line_of("faults/process.c", "nap"))
    assert asleep > 0.15


def test_ranks_on_one_core_are_switched_out_and_told_so(tmp_path):
    core = min(os.sched_getaffinity(0))
    rank = ["taskset", "-c", core, program("late_rank.c", "mpich"), 5]
    run = measure(tmp_path, launch("mpich", 2, *rank))
    assert run.value("SELECT count FROM notices WHERE name = 'shared_cores'") == 2
    assert "2 ranks shared 1 core" in run.stderr
    assert time_in(run, "(switched out)") > 0.02


@each_mpi
@pytest.mark.parametrize("way", ["throw", "longjmp"])
def test_leaving_an_error_handler_is_repaired(tmp_path, mpi, way):
    run = measure(tmp_path, launch(mpi, 1, program("escapes.cpp", mpi), way))
    assert notices(run) == {"abandoned_calls": 5}
    assert calls(run, "MPI_Send") == {0: 5}
    assert run.tuples("SELECT path, calls FROM profile WHERE name = 'MPI_Barrier'") == [
        ("main;MPI_Barrier", 4)
    ]
    assert time_in(run, "compute") > 0.02


@pytest.mark.parametrize("way", ["fork", "exec", "system", "_Fork"])
@pytest.mark.parametrize("mpi, storage", [("openmpi", "local"), ("mpich", "network")])
def test_children_are_further_processes_of_their_rank(tmp_path, mpi, storage, way):
    command = launch(mpi, 2, program("children.c", mpi), way)
    run = measure(tmp_path, command, env={"PARLENS_STORAGE": storage})
    assert run.value("SELECT ranks FROM run") == 2
    assert run.tuples(
        "SELECT rank, process, sum(calls) FROM profile WHERE name = 'MPI_Barrier' GROUP BY 1, 2"
    ) == [(0, 0, 6), (1, 0, 6)]
    assert run.tuples(
        "SELECT DISTINCT rank, process > 0 FROM profile WHERE name = 'work_in_child' ORDER BY 1"
    ) == [(0, 1), (1, 1)]
    assert notices(run) == {}


def test_much_sampling_before_mpi_init(tmp_path):
    run = measure(tmp_path, launch("mpich", 1, program("late_init.c", "mpich")), *OFTEN)
    assert run.value("SELECT total(raw_s) FROM profile WHERE name = 'prepare'") > 0.3
    assert calls(run, "MPI_Barrier") == {0: 1}
    assert notices(run) == {}


def test_the_cost_of_measuring_is_reported_and_removed(tmp_path):
    run = measure(tmp_path, launch("mpich", 1, program("many_calls.c", "mpich"), 100_000))
    [(overhead, wall)] = run.tuples("SELECT overhead_s, wall_s FROM run")
    assert 0 < overhead < wall
    for name in ("main", "MPI_Sendrecv"):
        [(raw, total)] = run.tuples(f"SELECT raw_s, total_s FROM profile WHERE name = '{name}'")
        assert raw > total > 0
    assert "measuring cost" in run.stderr
