"""The advisor's work and span, its options, its report, and its place in a build."""

import json
import math
import shutil

import pytest
from advice import ADVISE, build_for_advice
from harness import PARLENS, PROGRAMS, build, execute, line_of, measure, parlens

KERNELS = "advice/kernels.c"
STAGES = "advice/stages.c"


def run_kernel(directory, name, size, *settings):
    directory = directory / "-".join([str(size), *settings])
    directory.mkdir()
    flags = ["--advice", ",".join(settings)] if settings else []
    return measure(directory, [build_for_advice(KERNELS), name, size], *flags)


def work_and_span(run, name):
    where = f"name = '{name}' AND kind != 'loop'"
    [figures] = run.tuples(f"SELECT work, span FROM parallelism WHERE {where}")
    return figures


def fibonacci(n):
    return ((1 + math.sqrt(5)) / 2) ** n


@pytest.mark.parametrize(
    "name, sizes, work, span",
    [
        ("vector_add", (1000, 4000), lambda n: n, lambda n: 1),
        ("vector_sum", (1000, 4000), lambda n: n, lambda n: n),
        ("tree_sum", (256, 65536), lambda n: n, math.log2),
        ("matrix_product", (32, 64), lambda n: n**3, lambda n: n),
        ("wavefront", (60, 120), lambda n: n**2, lambda n: n),
        ("prefix_sum", (1000, 4000), lambda n: n, lambda n: n),
        ("fibonacci", (12, 24), fibonacci, lambda n: n),
        ("merge_sort", (1024, 16384), lambda n: n * math.log2(n), lambda n: n),
    ],
)
def test_work_and_span_grow_as_they_are_known_to(tmp_path, name, sizes, work, span):
    small, large = (work_and_span(run_kernel(tmp_path, name, n), name) for n in sizes)
    assert large[0] / small[0] == pytest.approx(work(sizes[1]) / work(sizes[0]), rel=0.1)
    assert large[1] / small[1] == pytest.approx(span(sizes[1]) / span(sizes[0]), rel=0.1)


def test_the_histogram_of_a_wavefront_rises_and_falls(tmp_path):
    run = run_kernel(tmp_path, "wavefront", 100, "within=wavefront")
    bins = run.tuples("SELECT parallelism, steps FROM parallelism_over_time ORDER BY step")
    work, _ = work_and_span(run, "(program)")
    assert sum(height * steps for height, steps in bins) == pytest.approx(work)
    assert work == work_and_span(run, "wavefront")[0]
    fifths = [sum(h for h, _ in bins[i * len(bins) // 5 :][: len(bins) // 5]) for i in range(5)]
    assert fifths[0] < fifths[1] < fifths[2] > fifths[3] > fifths[4]
    assert run.tuples("SELECT DISTINCT name FROM loop_advice") == [("wavefront",)]


def test_processors_bound_the_parallelism(tmp_path):
    run = run_kernel(tmp_path, "matrix_product", 40, "processors=4")
    assert 3.8 < run.value("SELECT parallelism FROM parallelism WHERE node_id = 0") <= 4.05
    assert run.value("SELECT max(parallelism) FROM parallelism_over_time") <= 4


def test_costs_lengthen_the_span(tmp_path):
    def span(*settings):
        return work_and_span(run_kernel(tmp_path, "prefix_sum", 1001, *settings), "prefix_sum")[1]

    usual = span()
    assert span("arithmetic=11") - usual == pytest.approx(10 * 1000, abs=30)
    assert span("sync=100") - usual == pytest.approx(100 * 1000, abs=200)


def test_reuse_of_storage_counts_only_on_request(tmp_path):
    assert work_and_span(run_kernel(tmp_path, "reuse", 1000), "reuse")[1] < 20
    assert work_and_span(run_kernel(tmp_path, "reuse", 1000, "reuse=yes"), "reuse")[1] > 1000


def test_an_interval_gives_no_verdict_on_a_loop_that_it_cuts(tmp_path):
    whole = run_kernel(tmp_path, "vector_add", 4000)
    start = whole.value("SELECT min(first_work) FROM parallelism WHERE name = 'vector_add'")
    run = run_kernel(tmp_path, "vector_add", 4000, f"from={start}", f"to={start + 2000}")
    assert work_and_span(run, "(program)")[0] == pytest.approx(2000, abs=20)
    assert run.tuples("SELECT name, verdict FROM loop_advice") == [("vector_add", "serial")]
    assert "stopped inside it" in run.value("SELECT advice FROM loop_advice")


def test_at_its_limit_the_advisor_stops_and_the_program_goes_on(tmp_path):
    run = run_kernel(tmp_path, "prefix_sum", 200000, "limit=2M")
    assert run.stdout == execute([build(KERNELS), "prefix_sum", 200000]).stdout
    assert "advice_limit" in run.notices()
    assert "--advice limit=SIZE" in run.stderr
    assert run.value("SELECT count(*) FROM loop_advice WHERE verdict != 'serial'") == 0


def test_the_program_runs_without_parlens_too():
    words = ["merge_sort", 500]
    expected = execute([build(KERNELS), *words]).stdout
    assert execute([build_for_advice(KERNELS), *words]).stdout == expected


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """The advised run has the smaller input."""
    advised = measure(tmp_path_factory.mktemp("advised"), [build_for_advice(STAGES), 4000])
    return advised, measure(tmp_path_factory.mktemp("measured"), [build(STAGES), 400000])


def test_real_times_rank_the_loops(stages):
    advised, measured = stages

    def loops(*words):
        return json.loads(advised.report("advice", "--format", "json", "--cores", 4, *words))

    assert loops()[0]["line"] == line_of(STAGES, "many")
    first, *others = loops("--measured", measured.path)
    assert first["line"] == line_of(STAGES, "slow")
    assert first["gain"] == pytest.approx(first["share"] * 3 / 4, rel=0.01)
    gains = first["gain"] + sum(loop["gain"] for loop in others)
    assert first["program_speedup"] == pytest.approx(1 / (1 - gains))
    text = advised.report("advice", "--measured", measured.path, "--cores", 4)
    assert f"speed-up of {first['program_speedup']:.2f} on 4 cores" in text
    assert "true for this input" in text


def test_the_summary_of_such_a_run_is_its_advice(stages):
    assert "#pragma omp parallel for" in stages[0].stderr
    assert "#pragma omp" not in stages[1].stderr


def test_bad_requests_name_their_cause(stages, tmp_path):
    advised, measured = (run.path for run in stages)
    other = measure(tmp_path, [build(KERNELS), "fibonacci", 30]).path
    for words, cause in [
        (["report", measured, "advice"], "parlens cc --advise"),
        (["report", advised, "advice", "--measured", advised], "ordinary build"),
        (["report", advised, "advice", "--measured", other], "same sources"),
        (["report", advised, "advice", "--cores", "0"], "--cores needs a number"),
        (["report", advised, "flat", "--cores", "2"], "for the view advice"),
        (["run", "--advice", "speed=3", "--", "true"], "speed=3"),
        (["cc", "--advise", "--", "gcc", "-c", PROGRAMS / KERNELS], "clang-19"),
    ]:
        assert cause in parlens(*words, status=2, cwd=tmp_path).stderr


def test_settings_for_an_ordinary_build_get_a_note(tmp_path):
    run = measure(tmp_path, [build(KERNELS), "fibonacci", 5], "--advice", "processors=2")
    assert "--advice had no effect" in run.stderr


def test_damaged_advice_is_counted(stages, tmp_path):
    copy = type(stages[0])(shutil.copytree(stages[0].path, tmp_path / "copy"))
    [file] = (copy.path / "advice").iterdir()
    (file.parent / "cut").write_bytes(file.read_bytes()[:-100])
    assert copy.notices() == {"advice_damaged": 1}
    assert copy.value("SELECT count(*) FROM loop_advice") > 0


PROJECT = {
    "main.c": "void fill(double *a, int n);\n"
    "int main(void) { double a[9][9];\n for (int i = 0; i < 9; i++) fill(a[i], 9); }\n",
    "fill.c": "void fill(double *a, int n) { *a = 1;\n"
    "for (int i = 1; i < n; i++) a[i] = a[i - 1]; }\n",
    "Makefile": "main: main.o libfill.a\nlibfill.a: fill.o\n\tar rcs $@ $^\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p C)\n"
    "add_library(fill SHARED fill.c)\nadd_executable(main main.c)\n"
    "target_link_libraries(main fill)\n",
}


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_an_ordinary_build_works_file_by_file(tmp_path, tool):
    for name, text in PROJECT.items():
        (tmp_path / name).write_text(text)
    if tool == "cmake":
        launcher = f"-DCMAKE_C_COMPILER_LAUNCHER={';'.join(map(str, ADVISE))}"
        execute(["cmake", ".", "-DCMAKE_C_COMPILER=clang-19", launcher], cwd=tmp_path)
    execute(["make", f"CC={PARLENS} cc --advise -- clang-19"], cwd=tmp_path)
    run = measure(tmp_path, [tmp_path / "main"])
    assert run.tuples("SELECT name, line, iterations, verdict FROM loop_advice ORDER BY 1") == [
        ("fill", 2, 72, "serial"),
        ("main", 3, 9, "parallel"),
    ]
