"""Loops, from programs that were built as usual."""

import json
import shutil

import pytest
from harness import build, launch, line_of, measure, parlens

SOURCE = "functions/loops.c"


def loop(mark, source=SOURCE):
    return f"loop at {source.split('/')[1]}:{line_of(source, mark)}"


def seconds_in(run, path):
    return run.value(f"SELECT total(total_s) FROM structure WHERE path = '{path}'")


@pytest.mark.parametrize("flags", ["-O0", "-O3", "-O2 -no-pie -fno-pie"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_loops_nest_with_their_time_calls_and_bytes(tmp_path, compiler, flags):
    program = build(SOURCE, "mpich", (f"-cc={compiler}", "-g", *flags.split()))
    run = measure(tmp_path, [program], "--no-report", "--sample-rate", "2000")
    steps = f"main;{loop('steps')}"
    outer = f"{steps};relax;{loop('outer')}"
    for path, expected in [
        (f"{outer};{loop('inner')}", 0.32),
        (f"{outer};inner_helper;{loop('inlined')}", 0.16),
        (f"{steps};relax;{loop('cases')}", 0.08),
    ]:
        share = seconds_in(run, path) / seconds_in(run, steps)
        assert share == pytest.approx(expected / 0.56, abs=0.06), path
    rows = json.loads(run.report("structure", "--format", "json"))
    [sides] = [row for row in rows if row["name"] == loop("sides")]
    assert (sides["kind"], sides["operations"], sides["bytes_sent"]) == ("loop", 8, 6400)
    assert run.value("SELECT count(*) FROM profile WHERE path LIKE '%loop at%'") == 0


def test_whatif_and_findings_name_a_loop_after_the_program_is_gone(tmp_path):
    program = shutil.copy(build(SOURCE, "openmpi"), tmp_path)
    run = measure(tmp_path, launch("openmpi", 2, program), "--no-report")
    (tmp_path / "loops").unlink()
    inner = seconds_in(run, f"main;{loop('steps')};relax;{loop('outer')};{loop('inner')}") / 2
    for name in (loop("inner"), f"loops.c:{line_of(SOURCE, 'inner')}"):
        [row] = json.loads(parlens("whatif", run.path, "--zero", name, "--format=json").stdout)
        assert row["gain_s"] == pytest.approx(inner, rel=0.15)
    refusal = parlens("whatif", run.path, "--zero", "loop at loops.c:1", status=2)
    assert "loop at loops.c:" in refusal.stderr.split("nearest")[1]


@pytest.mark.parametrize("level", ["-O1", "-O3"])
def test_a_fortran_nest_has_its_own_lines_though_it_was_vectorised(tmp_path, level):
    source = "functions/stencil.f90"
    run = measure(tmp_path, [build(source, None, (level, "-g"))])
    steps, columns, rows = (loop(mark, source) for mark in ("steps", "columns", "rows"))
    nest = seconds_in(run, f"stencil;{steps};smooth;{columns};{rows}")
    assert nest > 0.7 * seconds_in(run, "stencil")
    assert run.tuples("SELECT name, loop FROM findings WHERE why = 'hot_code'") == [
        ("smooth", rows)
    ]
    assert rows in run.stderr


def test_without_lines_a_loop_is_named_by_its_address(tmp_path):
    run = measure(tmp_path, [build(SOURCE, "mpich", ("-O2", "-s"))], "--no-report")
    [(name, file, seconds)] = run.tuples(
        "SELECT name, file, total_s FROM structure WHERE kind = 'loop' ORDER BY 3 DESC LIMIT 1"
    )
    assert name.startswith("loop at 0x") and file is None and seconds > 0.5


def nests(run):
    """The loops of each path, outermost first."""
    paths = run.tuples("SELECT DISTINCT path FROM structure WHERE kind = 'loop' AND self_s > 0")
    return {
        tuple(name for name in path.split(";") if name.startswith("loop at nests"))
        for (path,) in paths
    }


@pytest.mark.parametrize("level", ["-O0", "-O3"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_loops_are_named_by_their_heads_wherever_their_jumps_are(tmp_path, compiler, level):
    source = "resources/nests.cpp"
    program = build(source, None, (level, "-g", "-fopenmp"), compiler)
    run = measure(tmp_path, [program], "--no-report", env={"OMP_NUM_THREADS": "1"})
    hot = ["sized", "do", "rows columns", "steps shared inner"]
    expected = {tuple(loop(mark, source) for mark in ["repeat", *nest.split()]) for nest in hot}
    assert expected <= nests(run)
    assert nests(run) <= {nest[:length] for nest in expected for length in range(5)}
