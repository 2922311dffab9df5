"""The GASP tool, driven by a stand-in for a UPC runtime."""

import pytest
from faults import notices
from harness import execute, launch, line_of, measure
from one_sided import (
    about_the_planted_wait,
    assert_analysis_can_be_shared,
    blamed_on,
    build_upc,
    longest_wait,
    transfers,
)

SOURCE = "upc/events.c"
THREE = {"UPC_THREADS": "3"}
WAITS = {"barrier": "barrier", "split": "barrier", "broadcast": "late_root", "lock": "lock"}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("upc"), [build_upc(SOURCE), "control"], env=THREE)


def path_at(run, mark):
    return run.value(
        f"SELECT DISTINCT path FROM profile WHERE calls AND line = {line_of(SOURCE, mark)}"
    )


def test_forked_threads_are_ranks(events):
    assert events.tuples("SELECT rank, process FROM threads") == [(0, 0), (1, 0), (2, 0)]
    assert notices(events) == {"unended_regions": 3}


def test_transfers_have_their_peers_and_positions(events):
    expected = [
        ("memput", "put", 1, 32),
        ("put", "put", 1, 8),
        ("memset", "put", 1, 24),
        ("memget", "get", 1, 16),
        ("get", "get", 1, 8),
        ("memcpy", "get", 1, 40),
        ("memcpy", "put", 2, 40),
    ]
    assert transfers(events, None, "path, line, kind, target, bytes") == [
        (f"main;transfers;upc_{name}", line_of(SOURCE, name), *rest) for name, *rest in expected
    ]
    assert events.value("SELECT DISTINCT file FROM traffic").endswith(SOURCE)


def test_an_event_without_a_position_is_placed_by_its_stack(events):
    assert events.rows("SELECT * FROM paths WHERE path = 'main;runtime_meet;upc_barrier'")


def test_a_collective_hides_the_events_within_it(events):
    assert events.tuples(
        "SELECT calls, bytes_sent, bytes_received FROM profile WHERE calls "
        f"AND line = {line_of(SOURCE, 'broadcast')} ORDER BY rank"
    ) == [(1, 0, 8), (1, 0, 8), (1, 8, 0)]


@pytest.mark.parametrize("mark", WAITS)
def test_a_planted_wait_is_found(events, mark):
    found = longest_wait(events, f"line = {line_of(SOURCE, mark)}")
    assert found == (WAITS[mark], 2, about_the_planted_wait(events, mark))


def test_a_lock_is_charged_to_its_holder(events):
    assert blamed_on(events, 2, "hold") > longest_wait(events, "pattern = 'lock'")[2] / 2


def test_user_events_are_regions(events):
    outer, inner, instant = events.tuples(
        "SELECT path, calls, total_s FROM profile WHERE rank = 0 AND kind = 'region' "
        "AND path GLOB 'main;regions;*' ORDER BY path"
    )
    assert outer == ("main;regions;outer", 1, about_the_planted_wait(events, "outer"))
    assert inner[:2] == ("main;regions;outer;inner", 4)
    assert 0.055 < inner[2] <= outer[2]
    assert instant[:2] == ("main;regions;outer;instant", 3)


@pytest.mark.parametrize(
    ("mark", "path"),
    [
        ("inside", "regions;outer;inner"),
        ("outside", "regions"),
        ("forall", "loop;upc_forall"),
        ("recursive", "descend;level;descend;level"),
        ("function", "instrumented;instrumented"),
    ],
)
def test_regions_enclose_what_happens_in_them(events, mark, path):
    assert path_at(events, mark) == f"main;{path};upc_fence"


def test_measuring_can_be_switched_off(events):
    off = f"SELECT rank FROM profile WHERE calls AND line = {line_of(SOURCE, 'off')} ORDER BY 1"
    assert events.tuples(off) == [(1,), (2,)]


def test_the_analysis_can_be_shared(events):
    assert_analysis_can_be_shared(events)


def test_the_linked_part_does_nothing_by_itself(tmp_path):
    assert execute([build_upc(SOURCE), "control"], env=THREE, cwd=tmp_path).stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_a_runtime_that_is_not_described_has_no_peers(tmp_path):
    flags = ("-DFIND_TOOL", "-DUSUAL_TAGS", "-DOVER_MPI")
    program = build_upc(SOURCE, *flags, compiler="mpicc.openmpi", is_described=False)
    run = measure(tmp_path, launch("openmpi", 3, program))
    found = longest_wait(run, f"line = {line_of(SOURCE, 'barrier')}")
    assert found == ("barrier", 2, about_the_planted_wait(run, "barrier"))
    assert path_at(run, "inside") == "main;regions;outer;inner;upc_fence"
    assert run.value("SELECT sum(bytes_sent) FROM profile WHERE name = 'upc_memput'") == 3 * 32
    assert run.rows("SELECT * FROM traffic") == []
    assert list(notices(run)) == ["timed_only_calls", "unended_regions"]
