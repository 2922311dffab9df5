"""What the tests of the one-sided models share."""

import functools
import runpy

import pytest
from harness import BUILD, PARLENS, PROGRAMS, ROOT, execute, launch
from mpi_jobs import inside

FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")
UPC_DESCRIPTION = ROOT / "src" / "adapters" / "gasp" / "parlens_upc.upc"


def call_table(adapter):
    """The wrapped calls and local patterns of an adapter. Each has a module named generate."""
    folder = ROOT / "src" / "adapters" / adapter
    return runpy.run_path(str(folder / "generate.py"))["read_table"](folder / "calls.txt")


def exported_by(library):
    symbols = execute(["nm", "--dynamic", "--extern-only", "--defined-only", library]).stdout
    return {line.split()[-1].partition("@")[0] for line in symbols.splitlines()}


@functools.cache
def build_upc(source, *flags, compiler="gcc", is_described=True):
    """Links a file of tests/programs with the stand-in for a UPC runtime."""
    output = BUILD / "test-programs" / "".join([compiler, *flags]) / source.removesuffix(".c")
    output.parent.mkdir(parents=True, exist_ok=True)
    sources = [PROGRAMS / source, PROGRAMS / "upc" / "runtime.c"]
    sources += ["-xc", UPC_DESCRIPTION] if is_described else []
    execute([compiler, *FLAGS, *flags, "-I", PROGRAMS / "upc", *sources, "-o", output])
    return output


def moment(run, mark, what):
    """A time that the program has noted through moments.h."""
    rows = [line.split() for line in run.stdout.splitlines()]
    return max(float(row[2]) for row in rows if row[:2] == [mark, what])


def about_the_planted_wait(run, mark):
    """A rank may lose its core between reading the clock and making the call."""
    return pytest.approx(moment(run, mark, "until") - moment(run, mark, "from"), abs=0.04)


def longest_wait(run, condition):
    """Rank 0's, as its pattern, partner and seconds."""
    [row] = run.tuples(
        f"SELECT pattern, partner, wait_s FROM waits WHERE rank = 0 AND {condition} "
        "ORDER BY wait_s DESC LIMIT 1"
    )
    return row


def blamed_on(run, rank, function):
    return run.value(
        f"SELECT total(direct_s) FROM causes WHERE rank = {rank} "
        f"AND path || ';' GLOB '*;{function};*'"
    )


def transfers(run, function, columns="kind, target, messages, bytes"):
    """Rank 0's, in the order of their lines."""
    return run.tuples(
        f"SELECT {columns} FROM traffic WHERE origin = 0 AND kind != 'send' AND {inside(function)} "
        "ORDER BY line, kind, object"
    )


def assert_analysis_can_be_shared(run):
    def tables():
        names = ["notices", "profile", "traffic", "waits", "causes", "critical_path", "findings"]
        return [run.rows(f"SELECT * FROM {name}") for name in names]

    alone = tables()
    (run.path / "tables.sqlite").unlink()
    command = launch("mpich", 2, PARLENS, "analyze", run.path)
    assert "alone" not in execute(command, env={"ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert tables() == alone
