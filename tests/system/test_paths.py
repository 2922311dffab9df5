"""Call paths and lines are exact however the program was built, and outlive its binary."""

import re
import shutil
from collections import Counter

import pytest
from harness import PROGRAMS, build, execute, launch, line_of, measure, parlens

SOURCE = "mpi/call_paths.c"
ROUNDS = 30
# Calls of MPI_Barrier in each round, by the functions between it and main.
PATHS = {
    "two_lines": 2,
    "two_lines;leaf": 2,
    "outer;inner": 1,
    "jump_to_mpi": 1,
    "jump_twice;jump_to_leaf;leaf": 1,
    "recurse;leaf": 1,
    "recurse;recurse;leaf": 1,
    "recurse;recurse;recurse;leaf": 1,
    "with_alloca;with_array;leaf": 1,
    "over_aligned;with_array;leaf": 1,
    "with_array;leaf": 8,
    "raise_here;on_signal;leaf": 1,
    "raise_there;on_signal;leaf": 1,
}
# Without debug information, nothing tells of inlined functions.
PATHS_BY_SYMBOLS = {"" if path == "outer;inner" else path: calls for path, calls in PATHS.items()}


def compile_with(compiler, *flags):
    """MPICH is used as it starts soonest, and as its wrapper takes any compiler."""
    return build(SOURCE, "mpich", (f"-cc={compiler}", *flags))


def measure_alone(directory, program, *flags, **options):
    return measure(directory, launch("mpich", 1, program), *flags, **options)


def barriers(run):
    """Calls a round, as in PATHS. The C library's frames that deliver a signal are left out."""
    found = Counter()
    for path, calls in run.tuples("SELECT path, calls FROM profile WHERE name = 'MPI_Barrier'"):
        first, *between, _ = re.sub(r"(raise_t?here);.*;on_signal", r"\1;on_signal", path).split(
            ";"
        )
        assert first == "main"
        found[";".join(between)] += calls / ROUNDS
    return found


@pytest.mark.parametrize(
    "options",
    [
        "gcc -O0 -gdwarf-5",
        "gcc -O2 -gdwarf-4",
        "gcc -O2 -gdwarf-5",
        "gcc -O2 -g -no-pie -fno-omit-frame-pointer",
        "clang -O0 -gdwarf-4",
        "clang -O2 -gdwarf-4",
        "clang -O2 -gdwarf-5",
    ],
)
def test_paths_and_lines_are_exact(tmp_path, options):
    run = measure_alone(tmp_path, compile_with(*options.split()))
    assert barriers(run) == PATHS
    lines = {"first": 1, "second": 1, "inlined": 1, "jump": 1, "leaf": sum(PATHS.values()) - 4}
    assert run.tuples(
        "SELECT file, line, sum(calls) FROM profile WHERE name = 'MPI_Barrier' GROUP BY 2, 1"
    ) == sorted(
        (str(PROGRAMS / SOURCE), line_of(SOURCE, mark), n * ROUNDS) for mark, n in lines.items()
    )
    assert run.tuples(
        "SELECT call_line FROM paths WHERE path = 'main;two_lines;leaf' ORDER BY 1"
    ) == [(line_of(SOURCE, "third"),), (line_of(SOURCE, "fourth"),)]
    assert run.notices() == {}


def test_without_debug_information_there_are_names_but_no_lines(tmp_path):
    run = measure_alone(tmp_path, compile_with("gcc", "-O0"))
    assert barriers(run) == PATHS_BY_SYMBOLS
    assert run.tuples("SELECT DISTINCT file, line FROM profile WHERE calls") == [(None, None)]
    assert run.value("SELECT count(*) FROM profile WHERE path = 'main;two_lines;MPI_Barrier'") == 2


def test_a_stripped_program_keeps_its_call_sites_apart(tmp_path):
    run = measure_alone(tmp_path, compile_with("gcc", "-O0", "-s"))
    rows = run.tuples("SELECT path, calls FROM profile WHERE name = 'MPI_Barrier'")
    assert sorted(calls for _, calls in rows) == [ROUNDS] * 14 + [8 * ROUNDS]
    assert all(path.startswith("call_paths") for path, _ in rows)


@pytest.mark.parametrize(
    "sampler, compiler", [("perf", "gcc"), ("timer", "gcc"), ("perf", "clang")]
)
def test_sampling_finds_hot_functions_and_lines(tmp_path, sampler, compiler):
    source = "mpi/hot_spots.c"
    program = build(source, "mpich", (f"-cc={compiler}", "-O2", "-g"))
    env = {"PARLENS_SAMPLER": "timer"} if sampler == "timer" else {}
    run = measure_alone(tmp_path, program, env=env)
    for path in ("main;plain", "main;host;inlined", "main;in_libm", "main;in_libc"):
        name = path.split(";")[-1]
        on_core = run.value(f"SELECT total(self_s) FROM lines WHERE name = '{name}'")
        assert on_core == pytest.approx(0.2, rel=0.4), name
        assert run.value(f"SELECT total(total_s) FROM profile WHERE path = '{path}'") > 0.12
        # A sample may land on the loop's own line, just after the slow instruction.
        [(file, line)] = run.tuples(
            f"SELECT file, line FROM lines WHERE name = '{name}' ORDER BY self_s DESC LIMIT 1"
        )
        assert file == str(PROGRAMS / source)
        assert line_of(source, name) - line in ((0,) if name.startswith("in_") else (0, 1))


def test_paths_lead_through_the_code_that_runs_a_librarys_destructors(tmp_path):
    library = build("mpi/unloading.c", flags=("-g", "-DLIBRARY", "-shared", "-fPIC"))
    run = measure(tmp_path, [build("mpi/unloading.c"), library])
    [(path,)] = run.tuples("SELECT DISTINCT path FROM profile WHERE name = 'tidy_up'")
    assert path.startswith("main;")
    assert run.notices() == {}


def rebuild(program):
    """Puts a build there whose code lies at the same addresses, but under another name."""
    execute(["mpicc.mpich", "-O0", "-gdwarf-5", "-Dleaf=other", PROGRAMS / SOURCE, "-o", program])


@pytest.fixture
def own_copy(tmp_path):
    return shutil.copy(compile_with("gcc", "-O0", "-gdwarf-5"), tmp_path / "program")


@pytest.mark.parametrize("fate", ["deleted", "rebuilt"])
def test_a_run_outlives_its_binary(tmp_path, own_copy, fate):
    run = measure_alone(tmp_path, own_copy, "--no-report")
    own_copy.unlink()
    if fate == "rebuilt":
        rebuild(own_copy)
    parlens("analyze", run.path)
    assert barriers(run) == PATHS
    assert run.notices() == {}


def test_a_binary_rebuilt_before_it_was_read_is_not_used(tmp_path, own_copy):
    rebuild(tmp_path / "newer")
    run = measure(
        tmp_path, ["sh", "-c", "timeout 60 mpirun.mpich -n 1 ./program; mv newer program"]
    )
    assert run.value("SELECT sum(calls) FROM profile WHERE name = 'MPI_Barrier'") == 22 * ROUNDS
    assert run.rows("SELECT path FROM paths WHERE name IN ('other', 'leaf', 'main')") == []
    assert "missing_symbols" in run.notices()
