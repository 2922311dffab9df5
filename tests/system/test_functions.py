"""Functions with probes: exact counts and trees, and a program that behaves as before."""

import os

import pytest
from harness import PROGRAMS, build, each_mpi, execute, launch, measure, parlens

FLAGS = ("-O2", "-g", "-D_GNU_SOURCE")
CONTROL = "functions/control.c"

each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def play(directory, compiler, scenario, *options, flags=FLAGS, **more):
    program = build(CONTROL, None, flags, compiler, probed=True)
    run = measure(directory, [program, scenario], "--no-report", *options, **more)
    assert run.stdout == execute([build(CONTROL, None, flags, compiler), scenario], **more).stdout
    return run


def calls_by(column, run):
    sql = f"SELECT {column}, sum(calls) FROM profile WHERE kind = 'function' AND calls GROUP BY 1"
    return dict(run.tuples(sql))


@pytest.mark.parametrize("probed", [True, False], ids=["exact", "sampled"])
def test_one_callee_is_charged_to_its_two_callers_by_their_work(tmp_path, probed):
    program = build("functions/figure3.f", None, ("-O1", "-g", "-fno-inline"), probed=probed)
    run = measure(tmp_path, [program], "--no-report", "--sample-rate", "5000")
    # Time switched out is the machine's doing, and lengthens a short call most.
    rows = "SELECT total(self_s) FROM profile WHERE path LIKE 'fig3;{};c%' AND kind = 'function'"
    little, much = (run.value(rows.format(caller)) for caller in "ab")
    assert much / little == pytest.approx(100, rel=0.15 if probed else 0.4)
    expected = {"fig3": 1, "fig3;a": 10, "fig3;a;c": 100, "fig3;b": 10, "fig3;b;c": 100}
    assert calls_by("path", run) == (expected if probed else {})


@each_compiler
def test_each_call_is_timed(tmp_path, compiler):
    run = play(tmp_path, compiler, "uneven")
    [row] = run.rows("SELECT * FROM profile WHERE name = 'lasts'")
    assert (row["calls"], row["max_instance"]) == (5, 4)
    assert 0.0009 < row["min_s"] < row["total_s"] / 5 < 0.09 < row["max_s"] < row["total_s"]
    assert row["stddev_s"] > 0.03
    events = run.tuples("SELECT start_s, end_s FROM events WHERE name = 'lasts' ORDER BY 1")
    [(start, end)] = run.tuples("SELECT start_s, end_s FROM events WHERE name = 'uneven'")
    moments = [start, *(moment for event in events for moment in event), end]
    assert len(events) == 5 and moments == sorted(moments)
    assert run.notices() == {}


@each_compiler
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_long_jumps_are_repaired(tmp_path, compiler, level):
    run = play(tmp_path, compiler, "long_jumps", flags=(level, *FLAGS[1:]))
    top = "main;long_jumps"
    assert calls_by("path", run) == {
        "main": 1,
        top: 1,
        f"{top};leaf": 10,
        f"{top};passes": 10,
        f"{top};passes;jumps": 10,
        f"{top};passes;jumps;leaf": 10,
    }
    assert run.notices() == {"abandoned_functions": 10}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_pass_through_and_inlining_stays(tmp_path, compiler):
    source = "functions/exceptions.cpp"
    run = measure(tmp_path, [build(source, None, FLAGS, compiler, probed=True)], "--no-report")
    assert run.stdout == execute([build(source, None, FLAGS, compiler)]).stdout
    calls = calls_by("path", run)
    assert calls["main;physics::advance;physics::cell<double>::energy"] == 9
    assert calls["main;physics::advance;physics::guard::~guard"] == 9
    assert calls["main;physics::recover"] == 3
    assert "physics::inlined" not in calls_by("name", run)
    assert run.notices() == {"abandoned_functions": 6}


@each_compiler
def test_tail_calls_are_counted_under_their_callers(tmp_path, compiler):
    run = play(tmp_path, compiler, "tail_calls")
    assert calls_by("path", run)["main;tail_calls;middle;last"] == 20
    calls = calls_by("name", run)
    assert (calls["middle"], calls["is_even"], calls["is_odd"]) == (20, 501, 500)
    assert run.notices() == {}


@each_compiler
def test_conditional_tail_calls_go_the_same_way(tmp_path, compiler):
    flags, scenario = ("-Os", *FLAGS[1:]), "conditional_tail_calls"
    run = play(tmp_path, compiler, scenario, flags=flags)
    latent = execute([build(CONTROL, None, flags, compiler, probed=True), scenario])
    assert latent.stdout == run.stdout
    calls = calls_by("name", run)
    assert (calls["chooses"], calls["tripled"], calls["last"]) == (10, 3, 7)
    assert run.notices() == {}


@each_compiler
def test_recursion_has_a_path_for_each_depth(tmp_path, compiler):
    calls = calls_by("path", play(tmp_path, compiler, "shallow_recursion"))
    assert [calls["main;shallow_recursion" + ";descend" * n] for n in range(1, 5)] == [1] * 4


@each_compiler
def test_recursion_with_too_many_paths_is_folded_and_counted(tmp_path, compiler):
    run = play(tmp_path, compiler, "wild_recursion")
    calls = calls_by("name", run)
    assert (calls["fibonacci"], calls["leaf"], calls["descend"]) == (21891, 10946, 20001)
    assert run.value("SELECT count(*) FROM profile WHERE calls") < 6000
    assert "folded_recursion" in run.notices()


def test_a_call_with_more_stacks_than_are_remembered_keeps_its_paths(tmp_path):
    calls = calls_by("path", play(tmp_path, "gcc", "many_stacks", "--include", "leaf"))
    assert calls == {f"main;many_stacks{';branches' * (n + 1)};leaf": 2**n for n in range(13)}


@each_compiler
def test_callbacks_have_the_frames_in_between(tmp_path, compiler):
    run = play(tmp_path, compiler, "callbacks")
    paths = {path: n for path, n in calls_by("path", run).items() if path.endswith(";compare")}
    assert sum(paths.values()) == int(run.stdout)
    assert all(path.startswith("main;callbacks;sort_some;qsort") for path in paths)


@each_compiler
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_registers_and_errno_are_kept(tmp_path, compiler, clock):
    """With the monotonic clock, every probe takes the slow path."""
    run = play(tmp_path, compiler, "registers", env={"PARLENS_CLOCK": clock})
    assert calls_by("name", run)["many_reals"] == 9000


@each_compiler
def test_a_tiny_and_frequent_function_is_switched_off_and_sampled(tmp_path, compiler):
    run = play(tmp_path, compiler, "frequent", "--sample-rate", "5000")
    [(calls, samples)] = run.tuples("SELECT calls, samples FROM profile WHERE name = 'tiny'")
    assert calls is None and samples > 0
    assert calls_by("name", run)["caller_of_tiny"] == 30
    assert run.notices() == {"functions_switched_off": 1}
    assert "only sampled: tiny." in run.stderr
    assert run.value("SELECT count(*) FROM events") < 400_000


@each_compiler
def test_threads_are_counted_while_another_switches_a_function_off(tmp_path, compiler):
    run = play(tmp_path, compiler, "threads")
    leaves = "SELECT path, calls FROM profile WHERE name = 'leaf'"
    assert run.tuples(leaves) == [("thread_main;leaf", 1000)] * 3


@each_compiler
@pytest.mark.parametrize(
    "scenario, name, calls",
    [("signals", "leaf", 50000), ("coroutines", "leaf", 10), ("forks", "leaf", 10)],
)
def test_counts_stay_exact_when_control_goes_elsewhere(tmp_path, compiler, scenario, name, calls):
    assert calls_by("name", play(tmp_path, compiler, scenario))[name] == calls


@each_compiler
def test_counting_goes_on_after_a_handler_jumps_out_of_a_probe(tmp_path, compiler):
    options = ("--include", "tiny", "--include", "leaf")
    assert calls_by("name", play(tmp_path, compiler, "jumps_from_handlers", *options))["leaf"] == 10


def test_probes_raise_no_floating_point_exception(tmp_path):
    assert calls_by("name", play(tmp_path, "gcc", "traps"))["leaf"] == 20000


def test_a_root_that_does_not_return_still_ends(tmp_path):
    run = play(tmp_path, "gcc", "lost_roots", "--functions-within", "root_*")
    assert calls_by("name", run) == {"root_exits": 1, "root_jumps": 1, "root_forks": 1, "leaf": 3}


@each_compiler
def test_a_library_that_comes_and_goes(tmp_path, compiler):
    plugin = build("functions/plugin.c", None, (*FLAGS, "-fPIC", "-shared"), compiler, probed=True)
    calls = calls_by("path", play(tmp_path, "gcc", "plugins", env={"PLUGIN": str(plugin)}))
    assert calls["main;plugins;plugin_main;plugin_step"] == 6


@pytest.mark.parametrize(
    "options, expected",
    [
        (["--include", "l*"], {"leaf": 8, "lasts": 4}),
        (["--include", "l*", "--include", "main", "--exclude", "leaf"], {"lasts": 4, "main": 1}),
        (["--exclude", "[ls]*"], {"main": 1}),
        (["--functions-within", "solve"], {"solve": 4, "leaf": 4, "lasts": 4}),
    ],
)
def test_patterns_choose_the_functions(tmp_path, options, expected):
    run = play(tmp_path, "gcc", "stages", *options)
    assert calls_by("name", run) == expected
    assert set(run.notices()) == ({"functions_confined"} if "solve" in options else set())


@pytest.mark.parametrize("pattern", ["energy", "physics::cell<double>::energy", "*::cell*"])
def test_patterns_know_the_names_of_cpp(tmp_path, pattern):
    program = build("functions/exceptions.cpp", None, FLAGS, "g++", probed=True)
    run = measure(tmp_path, [program], "--no-report", "--include", pattern)
    assert calls_by("name", run) == {"physics::cell<double>::energy": 9}


def test_patterns_know_fortrans_internal_procedures(tmp_path):
    program = build("functions/internal.f90", None, ("-O0", "-g"), probed=True)
    run = measure(tmp_path, [program], "--no-report", "--include", "inner", "--include", "MAIN__")
    assert calls_by("name", run) == {"host": 1, "inner": 2}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_thunk_is_no_call(tmp_path, compiler):
    program = build("functions/thunks.cpp", None, FLAGS, compiler, probed=True)
    assert calls_by("name", measure(tmp_path, [program], "--no-report"))["both::two"] == 5


def test_every_pattern_that_matches_nothing_is_named(tmp_path):
    run = play(tmp_path, "gcc", "stages", "--include", "x", "--include", "leaf", "--exclude", "y")
    assert "--include 'x', --exclude 'y' match no function" in run.stderr


def test_an_included_function_is_never_switched_off(tmp_path):
    run = play(tmp_path, "gcc", "threads", "--include", "tiny", "--trace-limit", "1M")
    assert calls_by("name", run) == {"tiny": 9_000_000}


@pytest.mark.parametrize("probed", [True, False])
def test_a_pattern_that_matches_nothing_is_said(tmp_path, probed):
    program = build(CONTROL, None, FLAGS, "gcc", probed=probed)
    run = measure(tmp_path, [program, "stages"], "--no-report", "--include", "sovle")
    assert "--include 'sovle' matches no function" in run.stderr
    assert ("parlens cc --functions" in run.stderr) != probed


def test_counting_is_confined_to_a_time(tmp_path):
    run = play(tmp_path, "gcc", "steady", "--functions-time", "0.2:0.4")
    [(first, last, count)] = run.tuples(
        "SELECT min(start_s), max(start_s), count(*) FROM events WHERE name = 'lasts'"
    )
    assert 0.19 < first < last < 0.45
    assert calls_by("name", run) == {"lasts": count}
    assert run.value("SELECT total(total_s) FROM profile WHERE name = 'lasts'") > 0.5


@each_mpi
def test_functions_around_mpi_and_inside_openmp(tmp_path, mpi):
    program = build("functions/hybrid.c", mpi, (*FLAGS, "-fopenmp"), probed=True)
    env = {"OMP_WAIT_POLICY": "passive"}
    run = measure(tmp_path, launch(mpi, 2, program), "--no-report", env=env)
    counts = {"sweep": 20, "sweep;cell": 2000, "assemble": 20, "exchange": 20}
    assert calls_by("path", run) == {"main": 2, **{f"main;{k}": n for k, n in counts.items()}}
    barrier = "SELECT total(wait_s) FROM waits WHERE path = 'main;exchange;MPI_Barrier'"
    assert run.value(barrier) > 0.1


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-pipe -fcf-protection"),
        ("gcc", "-masm=intel -no-pie -fno-pie"),
        ("gcc", "-ffunction-sections -Wl,--gc-sections -s"),
        ("gcc", "-ffunction-sections -Wl,--gc-sections -fuse-ld=gold"),
        ("gcc", "-flto"),
        ("gcc", "-fsanitize=address"),
        ("clang", "-Werror -fcf-protection -ffunction-sections -Wl,--gc-sections"),
    ],
)
def test_other_flags(tmp_path, compiler, flags):
    run = play(tmp_path, compiler, "stages", flags=(*FLAGS, *flags.split()))
    assert sorted(n for n in calls_by("name", run).values() if n > 1) == [4, 4, 8]


@each_compiler
def test_the_object_file_is_linked_as_any_other(tmp_path, compiler):
    probed = ["cc", "--functions", "--", compiler, *FLAGS]
    parlens(*probed, "-c", PROGRAMS / CONTROL, "-o", tmp_path / "control.o")
    execute([compiler, tmp_path / "control.o", "-o", tmp_path / "control", "-pthread", "-lm"])
    run = measure(tmp_path, [tmp_path / "control", "stages"], "--no-report")
    assert calls_by("name", run)["leaf"] == 8
    assert "spin" in parlens(*probed, "-E", PROGRAMS / CONTROL).stdout


def test_link_time_optimisation_is_kept_for_other_objects(tmp_path):
    (tmp_path / "other.c").write_text("int other(void) { return 0; }\n")
    (tmp_path / "main.c").write_text("int other(void);\nint main(void) { return other(); }\n")
    (tmp_path / "options").write_text("-flto main.c other.o -o main\n")
    execute(["gcc", "-flto", "-c", "other.c"], cwd=tmp_path)
    for words in (["-flto", "main.c", "other.o", "-o", "main"], ["@options"]):
        result = parlens("cc", "--functions", "--", "gcc", *words, cwd=tmp_path)
        assert "without -flto" in result.stderr
    assert calls_by("name", measure(tmp_path, ["./main"], "--no-report"))["main"] == 1


@each_compiler
def test_code_of_32_bits_is_compiled_without_probes(tmp_path, compiler):
    (tmp_path / "small.c").write_text("int small(void) { return 0; }\n")
    parlens("cc", "--functions", "--", compiler, "-m32", "-c", "small.c", cwd=tmp_path)


@each_compiler
@pytest.mark.parametrize("mode", ["-MM", "-E", "-S", "-fsyntax-only"])
def test_an_old_object_stays_old(tmp_path, compiler, mode):
    """Else make would take it to be up to date."""
    probed = ["cc", "--functions", "--", compiler, PROGRAMS / "functions/plugin.c"]
    parlens(*probed, "-c", cwd=tmp_path)
    os.utime(tmp_path / "plugin.o", (1, 1))
    parlens(*probed, mode, cwd=tmp_path)
    assert (tmp_path / "plugin.o").stat().st_mtime == 1


@each_compiler
def test_the_compilers_errors_pass_through(tmp_path, compiler):
    (tmp_path / "bad.c").write_text("int main(void) { return missing; }\n")
    result = parlens("cc", "--functions", "--", compiler, "bad.c", status=1, cwd=tmp_path)
    assert "missing" in result.stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["cc", "--", "gcc"], "--functions"),
        (["cc", "--functions", "--", "no-such-cc"], "cannot run no-such-cc"),
        (["cc", "--functions", "--", "python3"], "neither gcc"),
        (["run", "--functions-time", "3:1", "--", "true"], "FROM:TO"),
        (["run", "--include", "", "--", "true"], "--include needs"),
    ],
)
def test_bad_usage(tmp_path, words, cause):
    assert cause in parlens(*words, status=2, cwd=tmp_path).stderr
