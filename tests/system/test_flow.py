"""libparlens-flow: random graphs, each promise of its manual, and misuse."""

import re

import pytest
from harness import BUILD, PROGRAMS, execute, line_of

import flow

GRAPHS = PROGRAMS / "flow" / "graphs.c"
SOURCE = "flow/behaviours.c"
ONE_THREAD = (None, 1, 1)
THREADS = (None, 1, 3)
RANKS = ("openmpi", 4, 1)
COUNTED = {"PARLENS_FLOW_COUNTS": "1"}


def each(*ways):
    return pytest.mark.parametrize("way", ways, ids=flow.name_of)


def try_graphs(way, seed, sanitizer, **env):
    words = flow.command(way, flow.build(GRAPHS, sanitizer), seed, 2, 1000)
    result = execute(words, env={**COUNTED, **env})
    assert int(result.stdout) > 300
    assert "Sanitizer" not in result.stderr
    counts = flow.counts(result)
    assert [row["values_left"] for row in counts] == [0] * way[1]
    assert all(row["calls"] for row in counts)


@each(*[(mpi, n, 1 + (n == 2)) for mpi in ("openmpi", "mpich") for n in (1, 2, 4, 16)])
def test_random_graphs_give_the_serial_result(way):
    """MPI itself leaks, so the runtime's own count of values stands in for LeakSanitizer."""
    try_graphs(way, 100 * way[1] + len(way[0]), "address", ASAN_OPTIONS="detect_leaks=0")


@pytest.mark.parametrize("sanitizer", flow.SANITIZERS)
@each(ONE_THREAD, (None, 1, 4))
def test_random_graphs_are_clean_within_a_rank(way, sanitizer):
    try_graphs(way, way[2], sanitizer)


def play(directory, way, scenario, status=0, sanitizer=None, **env):
    words = flow.command(way, flow.build(PROGRAMS / SOURCE, sanitizer), scenario)
    return execute(words, status, cwd=directory, env={**COUNTED, **env})


@each(ONE_THREAD, THREADS, ("mpich", 2, 1))
@pytest.mark.parametrize(
    "scenario",
    [
        "values",
        "returns_at_once",
        "recursion",
        "no_copies",
        "guards",
        "window_widens",
        "one_at_a_time",
        "many_readers",
        "polled_guards",
        "returns_from_scope",
    ],
)
def test_a_promise_holds_and_nothing_is_left(tmp_path, way, scenario):
    result = play(tmp_path, way, scenario)
    assert result.stdout == "ok\n"
    assert [row["values_left"] for row in flow.counts(result)] == [0] * way[1]


@pytest.mark.parametrize("sanitizer", flow.SANITIZERS)
@pytest.mark.parametrize("scenario", ["guards", "one_at_a_time", "failures", "early_reply"])
def test_objects_and_failures_are_clean(tmp_path, scenario, sanitizer):
    assert "Sanitizer" not in play(tmp_path, THREADS, scenario, sanitizer=sanitizer).stderr


@each(THREADS, ("mpich", 2, 1))
@pytest.mark.parametrize("scenario", ["runs_while_main_computes", "early_reply"])
def test_calls_go_on_beside_their_caller(tmp_path, way, scenario):
    assert play(tmp_path, way, scenario).stdout == "ok\n"


def test_results_go_straight_and_once(tmp_path):
    counts = flow.counts(play(tmp_path, RANKS, "straight"))
    assert [row["bytes_sent"] >> 20 for row in counts] == [0, 3, 0, 5]
    assert [row["bytes_received"] >> 20 for row in counts] == [0, 0, 8, 0]


def test_calls_go_to_their_data_and_avoid_a_busy_rank(tmp_path):
    counts = flow.counts(play(tmp_path, RANKS, "placement"))
    assert max(row["bytes_sent"] for row in counts) < 1000


@each(ONE_THREAD, ("mpich", 2, 1))
def test_a_million_calls_take_little_memory(tmp_path, way):
    result = play(tmp_path, way, "million_calls")
    assert int(result.stdout.split()[0]) < 64
    assert flow.counts(result)[0]["most_pending"] <= 4096


@pytest.mark.parametrize("scenario", ["large_results", "many_feeders"])
def test_producers_cannot_run_far_ahead(tmp_path, scenario):
    counts = flow.counts(play(tmp_path, ("mpich", 2, 1), scenario))
    assert max(row["peak_bytes"] for row in counts) < 300 << 20


@each(ONE_THREAD, RANKS)
def test_a_failure_fails_its_dependants_and_is_named(tmp_path, way):
    lines = play(tmp_path, way, "failures").stdout.splitlines()
    assert lines[0] == (
        f"add (called at behaviours.c:{line_of(SOURCE, 'adds')}) did not run, because divide "
        f"(called at behaviours.c:{line_of(SOURCE, 'divides')}) failed: 6 divided by zero"
    )
    assert [re.sub(r" \(called.*?\)", "", line) for line in lines[1:]] == [
        "reads_quotient stopped, because divide failed: 1 divided by zero",
        "take did not run, because break_down failed: broken",
        "count failed: its object has been deleted",
        "returns_own_memory failed: its result is not the start of an array from parlens_array",
        "ok",
    ]


@each(THREADS, ("mpich", 2, 1))
@pytest.mark.parametrize(
    ("scenario", "status", "words"),
    [
        ("reads_failure", 1, "parlens-flow: divide failed: 6 divided by zero"),
        ("unread_failure", 1, "nothing has noticed that divide failed"),
        ("fails_after_reply", 1, "replies_twice failed: it gave its result twice"),
        ("guard_never_holds", 1, "is set aside: its guard is false"),
        ("exit_waits", 0, "ok\nsaid\n"),
        ("exits_with_status", 7, "rank=0"),
        ("forks", 0, "ok"),
    ],
)
def test_how_a_program_ends(tmp_path, way, scenario, status, words):
    result = play(tmp_path, way, scenario, status)
    assert words in re.sub(r" \(called.*?\)", "", result.stdout + result.stderr)
    assert len(flow.counts(result)) == way[1]


def test_a_cycle_of_objects_is_reported(tmp_path):
    first, inner = (line_of(SOURCE, mark) for mark in ("first_ask", "asks"))
    assert (
        "parlens-flow: deadlock: calls wait for each other in a cycle\n"
        "  1. main waits in parlens_get for\n"
        f"  2. ask (called at behaviours.c:{first}) on rank 0 waits in parlens_get for\n"
        f"  3. ask (called at behaviours.c:{inner}) on rank 1 waits in parlens_get for\n"
        f"  4. ask (called at behaviours.c:{inner}) on rank 0 needs its object, which is busy "
        "with call 2\n"
    ) in play(tmp_path, RANKS, "cycle", 1).stderr


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("wrong_type", "a future of an integer of 4 bytes; it must be of an integer of 8 bytes"),
        ("dropped", "argument 1 of add (called at behaviours.c"),
        ("no_object", "did not come from parlens_new"),
        ("huge_array", "there is no memory for an array"),
        ("busy_guard", "a guard used parlens_call"),
        ("not_started", "parlens_call was used before parlens_start"),
    ],
)
def test_misuse_is_caught_at_the_call(tmp_path, scenario, words):
    assert words in play(tmp_path, THREADS, scenario, 1).stderr


def test_bad_settings_are_named(tmp_path):
    assert "must be a number from 1" in play(tmp_path, (None, 1, "two"), "values", 1).stderr
    in_step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    assert "has not set up MPI" in play(tmp_path, THREADS, "values", 1, **in_step).stderr


PRELUDE = """#include <parlens_flow.h>
struct a { int n; }; struct b { int n; }; PARLENS_CLASS(a); PARLENS_CLASS(b);
PARLENS_FUNCTION(int, f, (int, n), (double[], v)) { return n + (int)v[0]; }
PARLENS_METHOD(a, double, m) { return self->n; }
"""
IN_MAIN = (
    "int main(void) {{ double x[1] = {{0}}; parlens_future(double[]) v = parlens_copy(x, 1); {}; }}"
)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (IN_MAIN.format("parlens_call(f, parlens_call(f, 'a', v), v)"), None),
        (IN_MAIN.format("parlens_call(f, v)"), "wrong number of arguments for"),
        (IN_MAIN.format("parlens_call(f, 1, 2, v)"), "wrong number of arguments for"),
        (IN_MAIN.format("parlens_call(f, 1, x)"), "pass an array with parlens_copy"),
        (IN_MAIN.format("parlens_call(f, 1.5, v)"), "a real number is given for an integer"),
        (IN_MAIN.format('parlens_call(f, 1, parlens_text("a"))'), "a future of another type"),
        (IN_MAIN.format("parlens_call(f, parlens_call(m, parlens_new(a)), v)"), "another type"),
        (IN_MAIN.format("parlens_call(m, parlens_new(b))"), "error"),
        (IN_MAIN.format("parlens_call_on(1, m, parlens_new(a))"), "runs where its object is"),
        (IN_MAIN.format("parlens_get(3)"), "error"),
        ("PARLENS_FUNCTION(int, g, (char *, s)) { return *s; }", "a pointer means nothing"),
        ('PARLENS_FUNCTION(int, g) { return parlens_forward(parlens_text("")); }', "another type"),
        ("PARLENS_FUNCTION(int, g, (int[3], v)) { return *v; }", "without its length"),
        ("PARLENS_FUNCTION(int, g, (const int[], v)) { return *v; }", "without const"),
        ("PARLENS_DECLARE_FUNCTION(int, f, (long, n), (double[], v));", "error"),
    ],
)
def test_misuse_is_caught_by_the_compiler(tmp_path, compiler, text, words):
    (tmp_path / "a.c").write_text(PRELUDE + text + "\n")
    flags = [] if words else ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
    command = [compiler, "-fsyntax-only", f"-I{BUILD}/include", *flags, "a.c"]
    assert (words or "") in execute(command, 1 if words else 0, cwd=tmp_path).stderr


def test_a_declaration_must_agree_with_a_definition_in_another_file(tmp_path):
    (tmp_path / "a.c").write_text(PRELUDE)
    (tmp_path / "b.c").write_text(
        "#include <parlens_flow.h>\nPARLENS_DECLARE_FUNCTION(int, f, (float, n), (double[], v));\n"
        "int main(void) { parlens_start(); parlens_call(f, 1, parlens_copy(&(double){1}, 1)); }\n"
    )
    execute(["gcc", "a.c", "b.c", *flow.link_flags(BUILD / "lib")], cwd=tmp_path)
    assert "f is called at b.c:3 with other types" in execute([tmp_path / "a.out"], 1).stderr
