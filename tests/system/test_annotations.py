"""Regions, phases and counters that a program names."""

import json
import shlex

import pytest
from harness import BUILD, PROGRAMS, build, execute, line_of, measure, parlens

SOURCE = "annotations/regions.c"
SOLVING = 'it\'s "solving", 100%'


def flags():
    env = {"PKG_CONFIG_PATH": str(BUILD / "lib" / "pkgconfig")}
    words = execute(["pkg-config", "--cflags", "--libs", "parlens"], env=env).stdout
    return ("-O2", "-g", "-D_GNU_SOURCE", *shlex.split(words))


def play(directory, scenario, probed=False):
    program = build(SOURCE, None, flags(), probed=probed)
    run = measure(directory, [program, scenario], "--no-report")
    assert run.stdout == execute([program, scenario]).stdout == "done\n"
    return run


def regions(run):
    rows = "SELECT path, sum(calls), total(total_s) FROM profile WHERE kind = 'region' GROUP BY 1"
    return {path: (calls, seconds) for path, calls, seconds in run.tuples(rows)}


@pytest.mark.parametrize("probed", [False, True])
def test_regions_nest_and_may_be_begun_by_a_helper(tmp_path, probed):
    run = play(tmp_path, "nested", probed)
    found = {path: row for path, row in regions(run).items() if row[0]}
    step = "main;nested;step"
    assert {path: calls for path, (calls, _) in found.items()} == dict.fromkeys(
        [step, f"{step};solve", f"{step};brief"], 5
    )
    for path, least in [(step, 0.15), (f"{step};solve", 0.1), (f"{step};brief", 0.0002)]:
        assert found[path][1] > 0.9 * least
    assert run.value(f"SELECT line FROM profile WHERE path = '{step}'") == line_of(SOURCE, "step")
    assert run.value("SELECT count(*) FROM events WHERE name = 'solve' AND inside_s > 0.0199") == 5
    [row] = json.loads(parlens("whatif", run.path, "--zero", "solve", "--format=json").stdout)
    assert row["gain_s"] == pytest.approx(found[f"{step};solve"][1], rel=0.05)
    assert run.notices() == {}


def test_unbalanced_regions_are_repaired_and_counted(tmp_path):
    run = play(tmp_path, "unbalanced")
    found = regions(run)
    for path in ["outer", "outer;forgotten", "guarded", "guarded;escapes;left"]:
        calls, seconds = found[f"main;unbalanced;{path}"]
        assert calls == 1 and seconds > 0.015
    assert run.value("SELECT total_s FROM profile WHERE path = 'main;unbalanced;work'") > 0.04
    assert run.notices() == {"unmatched_region_ends": 2, "unended_regions": 3}


def test_endless_names_and_nesting_stay_bounded(tmp_path):
    run = play(tmp_path, "runaway")
    assert run.value("SELECT sum(calls) FROM profile WHERE name = '(further names)'") > 5000
    assert run.value("SELECT max(depth) FROM paths") < 50


def test_a_name_stays_one_part_of_a_path(tmp_path):
    names = ["a,b", "two lines", "%s%n", "\u00e9" * 127]
    assert set(regions(play(tmp_path, "odd_names"))) == {f"main;odd_names;{n}" for n in names}


def test_each_thread_has_its_own_regions(tmp_path):
    run = play(tmp_path, "across_threads")
    assert {path.split(";")[-1] for path in regions(run)} == {"here", "there"}
    assert run.notices() == {"unmatched_region_ends": 2, "unended_regions": 1}


def test_errno_and_the_floating_point_state_are_kept(tmp_path):
    assert play(tmp_path, "traps").value("SELECT sum(value) FROM counters") == 400_000


@pytest.mark.parametrize("compiler, standard", [("gcc", "c89"), ("g++", "c++98")])
def test_the_header_suits_old_standards(compiler, standard):
    language = ["-x", standard[:-2], f"-std={standard}", "-pedantic-errors"]
    execute([compiler, *language, "-fsyntax-only", BUILD / "include" / "parlens.h"])


def test_the_module_suits_a_program_with_wider_reals(tmp_path):
    (tmp_path / "wide.f90").write_text("use parlens\ncall parlens_counter_add('n', 2.5)\nend\n")
    sources = [BUILD / "include" / "parlens.f90", "wide.f90", f"-L{BUILD / 'lib'}", "-lparlens"]
    execute(["gfortran", "-fdefault-real-8", *sources], cwd=tmp_path)
    assert measure(tmp_path, ["./a.out"], "--no-report").value("SELECT value FROM counters") == 2.5


def test_phases_and_counters(tmp_path):
    run = play(tmp_path, "phases")
    first, second = run.rows("SELECT * FROM phases ORDER BY start_s")
    assert (first["name"], second["name"]) == ("set-up", SOLVING)
    assert first["start_s"] + 0.05 <= first["end_s"] <= second["start_s"] <= second["end_s"] - 0.1
    assert sorted(run.tuples("SELECT counter, path, value FROM counters")) == [
        ("cells", f"main;phases;{SOLVING};count_cells", 40),
        ("cells", "main;phases;set-up;count_cells", 1.5),
        ('residual "r"', f"main;phases;{SOLVING}", 0.25),
    ]
    assert run.tuples("SELECT value FROM events WHERE name LIKE 'residual%'")[:2] == [(1,), (0.5,)]
    assert 'residual "r"' in run.report("counters")
    flat = json.loads(run.report("flat", "--phase", "set-up", "--format=json"))
    assert sum(row["self_s"] for row in flat) == pytest.approx(first["raw_s"], rel=0.1)
    assert SOLVING in parlens("report", run.path, "--phase", "other", status=2).stderr


def test_cpp_and_fortran_through_cmake(tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={BUILD}", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]
    execute(["cmake", "-S", PROGRAMS / "annotations", "-B", tmp_path, *options])
    execute(["cmake", "--build", tmp_path])
    runs = {}
    for name in ("scoped", "named"):
        execute([tmp_path / name])
        (tmp_path / f"of-{name}").mkdir()
        runs[name] = measure(tmp_path / f"of-{name}", [tmp_path / name], "--no-report")
    counts = "SELECT path, sum(calls) FROM profile WHERE calls GROUP BY 1"
    assert dict(runs["scoped"].tuples(counts)) == {
        "main": 1,
        "main;solve": 6,
        "main;solve;solve step": 6,
    }
    assert regions(runs["named"])["named;main phase;update"][0] == 3
    assert runs["named"].tuples("SELECT name, counter, value FROM counters") == [
        ("update", "cells", 6)
    ]


def test_a_region_holds_its_sleep(tmp_path):
    assert regions(play(tmp_path, "naps"))["main;naps;nap"][1] > 0.045
