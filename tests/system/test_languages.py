"""C++, Fortran and Python programs are measured, as are those with their own ideas about MPI."""

import os
import pickle
import sys

import pytest
from harness import PROGRAMS, build, each_mpi, execute, launch, line_of, measure
from mpi_jobs import RING, calls, moved, traffic

each_level = pytest.mark.parametrize("level", ["-O0", "-O2"])
# Further interpreters may be named, between colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]
each_python = pytest.mark.parametrize("python", PYTHONS)


def assert_sites(run, source, paths):
    """Checks that rank 1 has each path once, on the line with that mark."""
    found = run.tuples("SELECT path, file, line FROM profile WHERE rank = 1 AND calls")
    for mark, path in paths.items():
        assert (path, str(PROGRAMS / source), line_of(source, mark)) in found


@each_mpi
@each_level
def test_cpp(tmp_path, mpi, level):
    source = "mpi/bindings.cpp"
    run = measure(tmp_path, launch(mpi, 2, build(source, mpi, (level, "-g"))))
    paths = {
        "method": "main;solver::Halo<double>::exchange;MPI_Sendrecv_replace",
        "destructor": "main;solver::Halo<double>::~Halo;MPI_Barrier",
        "binding": "main;solver::sum;MPI_Allreduce",
    }
    assert_sites(run, source, paths)
    assert traffic(run) == {(0, 1): (1, 8), (1, 0): (1, 8)}
    assert run.notices() == {}


@each_mpi
@pytest.mark.parametrize("binding, level", [("HEADER", "-O2"), ("MODULE", "-O0"), ("F08", "-O2")])
def test_fortran(tmp_path, mpi, binding, level):
    source = "mpi/sentinels.f90"
    flags = (level, "-g", "-cpp", f"-D{binding}", "-fallow-argument-mismatch")
    run = measure(tmp_path, launch(mpi, 2, build(source, mpi, flags)))
    assert run.stdout.split() == ["0", "3", "5", "6", "7", "7", "7"]
    paths = {
        "send": "sentinels;swap_values;MPI_Send",
        "waitall": "sentinels;swap_values;MPI_Waitall",
        "allreduce": "sentinels;MPI_Allreduce",
        "recv": "sentinels;MPI_Recv",
    }
    assert_sites(run, source, paths)
    names = "Init Irecv Send Waitall Allreduce Allgather Recv Finalize"
    assert calls(run, 1) == dict.fromkeys(names.split(), 1)
    assert traffic(run) == {(0, 1): (2, 16), (1, 0): (1, 4)}
    assert moved(run, "name = 'MPI_Allgather'") == [(4, 8)] * 2
    assert run.notices() == {}


def test_mpi4py(tmp_path):
    run = measure(tmp_path, launch("openmpi", 2, sys.executable, PROGRAMS / "mpi/exchange.py"))
    pickled = len(pickle.dumps("thanks", pickle.HIGHEST_PROTOCOL))
    assert traffic(run) == {(0, 1): (1, 80), (1, 0): (1, pickled)}
    assert moved(run, "name = 'MPI_Allreduce'") == [(80, 80)] * 2
    assert calls(run, 0)["Finalize"] == 1
    assert "unmatched_messages" not in run.notices()


@each_mpi
@pytest.mark.parametrize("way", ["compiled in", "preloaded"])
def test_a_users_profiling_layer_keeps_its_calls(tmp_path, mpi, way):
    if way == "preloaded":
        layer = build("mpi/own_layer.c", mpi, ("-g", "-shared", "-fPIC"))
        program, env = build("mpi/ring.c", mpi), {"LD_PRELOAD": str(layer)}
    else:
        program, env = tmp_path / "ring", {}
        sources = [PROGRAMS / "mpi" / name for name in ("ring.c", "own_layer.c")]
        execute([f"mpicc.{mpi}", "-g", *sources, "-o", program])
    run = measure(tmp_path, launch(mpi, 2, program), env=env)
    assert run.stdout.count("sends=20") == 2
    assert traffic(run) == RING
    assert calls(run, 0)["Send"] == 20


def test_a_serial_program_may_probe_for_mpi(tmp_path):
    run = measure(tmp_path, [build("mpi/weak_symbols.c")])
    assert run.stdout == "serial\n"
    assert run.tuples("SELECT ended, ranks, calls FROM run") == [("finished", 1, 0)]


def test_a_wait_in_python_has_its_line_in_the_script(tmp_path):
    script = "mpi/late_script.py"
    command = launch("openmpi", 2, "/usr/bin/python3", PROGRAMS / script)
    run = measure(tmp_path, command, "--no-report")
    waits = "SELECT path, file, line FROM waits WHERE rank = 0 AND wait_s > 0.05 ORDER BY line"
    assert run.tuples(waits) == [
        (f"<module>;Solver.exchange;MPI_{name}", str(PROGRAMS / script), line_of(script, mark))
        for name, mark in [("Barrier", "barrier"), ("Bcast", "bcast")]
    ]
    cause = "SELECT name, line FROM causes ORDER BY direct_s DESC LIMIT 1"
    assert run.tuples(cause) == [("compute", line_of(script, "compute"))]


@each_python
def test_python_paths_go_through_generators_threads_and_imports(tmp_path, python):
    script = "resources/frames.py"
    run = measure(tmp_path, [python, "-B", PROGRAMS / script], "--no-report")
    writes = run.tuples("SELECT filename, process, thread, path FROM io WHERE name = 'write'")
    found = {
        file.split("/")[-1]: (process, thread, [name.split(".")[-1] for name in path.split(";")])
        for file, process, thread, path in writes
    }
    start = ["_bootstrap", "_bootstrap_inner", "run"]
    assert found == {
        name: (process, thread, [*callers, "mark", "write"])
        for name, process, thread, callers in [
            ("generator", 0, 0, ["<module>", "outer", "inner"]),
            ("method", 0, 0, ["<module>", "größe"]),
            ("callback", 0, 0, ["<module>", "<lambda>"]),
            ("import", 0, 0, ["<module>", "import_module", "<module>"]),
            ("thread", 0, 1, start),
            ("child", 1, 0, ["<module>"]),
        ]
    }
    places = run.tuples("SELECT DISTINCT file, line FROM io WHERE name = 'write'")
    assert places == [(str(PROGRAMS / script), line_of(script, "write"))]


@each_python
def test_a_daemon_thread_may_outlast_the_interpreter(tmp_path, python):
    library = build("resources/endless.c", None, ("-shared", "-fPIC"))
    run = measure(tmp_path, [python, PROGRAMS / "resources/daemon.py", library], "--no-report")
    assert run.value("SELECT ended FROM run") == "finished"
