"""Each planted fault is the first finding, on its line, and its fixed twin does not report it."""

import json
import re
import sys

import pytest
from harness import ROOT, build, launch, measure, parlens

sys.path.append(str(ROOT / "bench"))
import planted  # noqa: E402

STEPS = 20
FAULTS = {each.source.stem: each.fault for each in planted.PROGRAMS if each.model == "mpi"}


def run_planted(directory, name, twin, mpi="openmpi", ranks=2):
    program = build(f"planted/{name}.c", mpi, planted.FLAGS)
    return measure(directory, launch(mpi, ranks, program, twin, STEPS))


def findings(run, expected):
    """Other work on the machine may truly make ranks share cores."""
    rows = run.tuples("SELECT why, name, line FROM findings")
    return [row for row in rows if row[0] != "shared_cores" or expected == "shared_cores"]


def whatif(run, *words):
    [row] = json.loads(parlens("whatif", run.path, *words, "--format", "json").stdout)
    return row


@pytest.mark.parametrize("name", FAULTS)
def test_the_planted_fault_is_the_first_finding(tmp_path, name):
    run = run_planted(tmp_path, name, "faulty")
    assert findings(run, FAULTS[name][0])[0] == FAULTS[name]


@pytest.mark.parametrize("name", FAULTS)
def test_the_fixed_twin_does_not_report_it(tmp_path, name):
    run = run_planted(tmp_path, name, "fixed")
    why, function, _ = FAULTS[name]
    if why == "shared_cores":
        assert run.value("SELECT total(gain_s) FROM findings WHERE why = 'shared_cores'") < 0.1
    else:
        assert (why, function) not in [row[:2] for row in findings(run, why)]


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    return run_planted(tmp_path_factory.mktemp("uneven"), "imbalance", "faulty")


def test_the_first_screen_is_the_diagnosis(uneven):
    assert re.search(r"parallel efficiency 0\.\d+ = balance 0\.\d+ . serialisation", uneven.stderr)
    assert re.search(r"\d\. Load imbalance in assemble \(imbalance.c:6\), rank 1\n", uneven.stderr)
    assert "wait for it, most in MPI_Allreduce (planted.h:" in uneven.stderr
    assert "Balanced, the run would take" in uneven.stderr


def test_whatif_agrees_with_the_finding_and_the_run(uneven):
    gain = uneven.value("SELECT gain_s FROM findings WHERE name = 'assemble'")
    assert whatif(uneven, "--balance", "assemble")["gain_s"] == pytest.approx(gain, rel=0.05)
    assert whatif(uneven, "--balance", "imbalance.c:6")["gain_s"] == pytest.approx(gain, rel=0.05)
    unchanged = whatif(uneven)
    assert unchanged["gain_s"] == 0
    for sql in ["wall_s - overhead_s FROM run", "total(time_s) FROM critical_path"]:
        assert unchanged["measured_s"] == pytest.approx(uneven.value(f"SELECT {sql}"))


def test_changes_combine(uneven):
    alone = [whatif(uneven, "--zero", name)["gain_s"] for name in ("assemble", "solve")]
    assert whatif(uneven, "--zero", "assemble", "--zero", "solve")["gain_s"] > max(alone)


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--zero", "asemble"], "the nearest names: assemble"),
        (["--zero", "imbalance.c:7"], "the nearest lines: imbalance.c:6"),
        (["--speedup", "solve"], "NAME=FACTOR"),
        (["--speedup", "solve=0"], "1e-6 or more"),
        (["--speedup", "solve=nan"], "1e-6 or more"),
        (["--balance", "MPI_Allreduce"], "no computing"),
        (["--latency", "1e-6"], "add --bandwidth"),
        (["--latency", "-1", "--bandwidth", "1G"], "not a time"),
        (["--ideal-network", "--latency", "0", "--bandwidth", "1G"], "one or the other"),
    ],
)
def test_a_bad_question_gets_one_line(uneven, words, complaint):
    result = parlens("whatif", uneven.path, *words, status=2)
    [line] = result.stderr.splitlines()
    assert complaint in line
    assert result.stdout == ""


@pytest.mark.parametrize("view", ["findings", "efficiency"])
def test_a_view_of_the_whole_run_refuses_a_selection(uneven, view):
    assert "whole run" in parlens("report", uneven.path, view, "--ranks", "0", status=2).stderr


def test_a_finding_has_its_phase(tmp_path):
    run = run_planted(tmp_path, "late_phase", "faulty")
    [(start, end)] = run.tuples("SELECT start_s, end_s FROM findings WHERE why = 'imbalance'")
    steps = run.tuples("SELECT end_s FROM events WHERE rank = 0 AND name = 'MPI_Waitall'")
    assert steps[STEPS // 2 - 3][0] < start < steps[STEPS // 2 + 1][0]
    assert end > steps[-3][0]


def test_the_largest_function_may_be_off_the_critical_path(tmp_path):
    run = run_planted(tmp_path, "off_the_path", "faulty")
    stages = "SELECT name FROM profile WHERE path = 'main;step;' || name AND calls IS NULL"
    assert run.value(f"{stages} ORDER BY total_s DESC LIMIT 1") == "render"
    assert whatif(run, "--zero", "render")["gain_s"] < whatif(run, "--zero", "refine")["gain_s"] / 4


def test_a_program_that_balances_itself_gets_a_warning(tmp_path, uneven):
    run = run_planted(tmp_path, "task_farm", "faulty", ranks=4)
    assert "dynamic_balancing" in run.notices()
    assert "balance itself" in parlens("whatif", run.path, "--speedup", "do_task=2").stderr
    assert parlens("whatif", uneven.path).stderr == ""
