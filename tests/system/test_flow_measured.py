"""Programs of libparlens-flow under `parlens run`."""

import pytest
from harness import PROGRAMS, line_of, measure, parlens

import flow

SOURCE = "flow/diamond.c"
THREADS = (None, 1, 2)
WAYS = [THREADS, ("openmpi", 2, 1), ("mpich", 2, 1)]


def measure_diamond(directory, way, *words):
    return measure(directory, flow.command(way, flow.build(PROGRAMS / SOURCE), *words))


@pytest.fixture(scope="module", params=WAYS, ids=flow.name_of)
def diamond(request, tmp_path_factory):
    return measure_diamond(tmp_path_factory.mktemp("diamond"), request.param, 10, 40)


def test_calls_are_tasks_and_the_runtime_s_messages_are_hidden(diamond):
    counts = dict(diamond.tuples("SELECT path, sum(calls) FROM profile WHERE calls GROUP BY path"))
    for name in "split", "short_side", "long_side", "join":
        assert counts[f"{name};flow task"] == 10
    assert counts["main;parlens_call"] == 41
    assert diamond.value("SELECT line FROM profile WHERE name = 'parlens_get'") == line_of(
        SOURCE, "reads"
    )
    assert not [path for path in counts if path.endswith(("MPI_Test", "MPI_Isend", "MPI_Irecv"))]
    assert set(diamond.notices()) <= {"dynamic_balancing"}
    assert parlens("verify", diamond.path, "--strict").returncode == 0


def test_the_critical_path_takes_the_long_side(diamond):
    def on_path(name):
        return diamond.value(f"SELECT total(time_s) FROM critical_path WHERE path LIKE '{name}%'")

    assert on_path("long_side") > 0.3
    assert on_path("short_side") < 0.05
    assert on_path("split") > 0.01


def test_what_if_follows_the_dependences(diamond):
    def gain(*words):
        return float(parlens("whatif", diamond.path, *words, "--format=csv").stdout.split(",")[-1])

    # Without the long side, the short one takes its place.
    assert gain("--zero", "long_side") == pytest.approx(0.3, abs=0.06)
    assert gain("--zero", "short_side") < 0.05


def test_results_are_traffic(diamond):
    rows = diamond.tuples("SELECT origin, target, messages, bytes FROM traffic WHERE bytes > 999")
    assert rows == [(1, 0, 10, 1000000)] * (diamond.value("SELECT ranks FROM run") - 1)


@pytest.mark.parametrize("way", WAYS[:2], ids=flow.name_of)
def test_calls_that_are_too_small_are_a_finding(tmp_path, way):
    run = measure_diamond(tmp_path, way)
    findings = run.tuples("SELECT why, name FROM findings WHERE why != 'shared_cores'")
    assert findings[0] in [("fine_grain", "main"), ("fine_grain", "increment")]


def test_large_calls_are_no_such_finding(diamond):
    assert diamond.value("SELECT count(*) FROM findings WHERE why = 'fine_grain'") == 0


@pytest.mark.parametrize("way", [(None, 1, 3), ("openmpi", 3, 2)], ids=flow.name_of)
def test_a_random_graph_is_measured_whole(tmp_path, way):
    words = flow.command(way, flow.build(PROGRAMS / "flow" / "graphs.c"), 1, 1, 2000)
    run = measure(tmp_path, words, env={"PARLENS_FLOW_COUNTS": "1"})
    calls = sum(row["calls"] for row in flow.counts(run))
    assert run.value("SELECT sum(calls) FROM profile WHERE name = 'flow task'") == calls
    assert run.value("SELECT sum(calls) FROM profile WHERE name = 'parlens_call'") == calls
    assert set(run.notices()) <= {"dynamic_balancing"}
    assert "no setting" not in run.stderr
