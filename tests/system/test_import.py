"""Other tools' traces: eztrace's OTF2, and Chrome's JSON as people save it."""

import csv
import gzip
import json
import random

import pytest
from harness import Run, build, execute, launch, parlens
from mpi_jobs import RING, traffic


def slice_of(name, start, length, pid=1, tid=1):
    return {"name": name, "ph": "X", "ts": start, "dur": length, "pid": pid, "tid": tid}


EVENTS = [
    {"name": "solve", "ph": "B", "ts": 0, "pid": 1, "tid": 1},
    slice_of("größe 计算", 1000, 2000),
    slice_of("größe 计算", 4000, 3000),
    slice_of("=SUM(A1)", 4500, 500),
    {"ph": "E", "ts": 10000, "pid": 1, "tid": 1},
    slice_of("solve", 0, 6000, pid=2),
]
PROFILE = [
    (0, "solve", 1, 5000),
    (0, "solve;größe 计算", 2, 4500),
    (0, "solve;größe 计算;=SUM(A1)", 1, 500),
    (1, "solve", 1, 6000),
]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
ARRAY = "[" + ",\n".join(LINES) + "]\n"
SAVED = {
    "array": ARRAY.encode(),
    "object": json.dumps({"other": {"a": [1, None]}, "traceEvents": EVENTS, "z": True}).encode(),
    "gzipped": gzip.compress(ARRAY.encode()),
    "unterminated": ("[" + ",\n".join(LINES)).encode(),
    "last comma": ("[" + ",\n".join(LINES) + ",\n").encode(),
    "unsorted": json.dumps(random.Random(8).sample(EVENTS, len(EVENTS))).encode(),
    "from windows": ("\ufeff\r\n" + ARRAY.replace("\n", "\r\n\r\n")).encode(),
}


def imported(directory, content):
    (directory / "trace").write_bytes(content if isinstance(content, bytes) else content.encode())
    parlens("import", directory / "trace", "-o", directory / "run")
    return Run(directory / "run")


def profile(run):
    return run.tuples(
        "SELECT rank, path, calls, round(self_s * 1e6) FROM profile WHERE calls ORDER BY 1, 2"
    )


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_profile(tmp_path, form):
    run = imported(tmp_path, SAVED[form])
    assert profile(run) == PROFILE
    assert run.notices() == {}


def test_an_event_that_is_cut_off_is_counted(tmp_path):
    run = imported(tmp_path, ARRAY.rstrip("]\n") + ',{"name": "la')
    assert profile(run) == PROFILE
    assert run.notices() == {"trace_cut_short": 1}


def test_compressed_data_that_is_cut_off_is_noticed(tmp_path):
    assert imported(tmp_path, gzip.compress(ARRAY.encode())[:-6]).notices() == {
        "trace_cut_short": 1
    }


def test_what_belongs_to_no_thread_makes_none(tmp_path):
    others = [
        {"name": "pool", "ph": "C", "ts": 5, "pid": 1, "args": {"value": 3}},
        {"name": "end", "ph": "i", "s": "g", "ts": 9, "pid": "", "tid": ""},
        slice_of("Total a", 0, 10, tid=2) | {"args": {"count": 1, "avg ms": 0}},
        slice_of("PyTorch Profiler (0)", 0, 10, pid="Spans") | {"cat": "Trace"},
    ]
    run = imported(tmp_path, json.dumps([*others, slice_of("a", 0, 10), slice_of("b", 90, 5)]))
    assert run.tuples("SELECT ranks, threads FROM run") == [(1, 1)]
    assert run.tuples("SELECT name FROM events WHERE kind != 'function'")[0] == ("pool",)
    assert run.notices() == {"skipped_events": 2}
    assert run.value("SELECT name FROM findings") == "a"
    assert "-g" not in run.report().split()


def test_slices_that_do_not_nest_keep_their_time(tmp_path):
    run = imported(tmp_path, json.dumps([slice_of("a", 0, 2000), slice_of("b", 1000, 3000)]))
    assert profile(run) == [(0, "a", 1, 2000), (0, "b", 1, 3000)]
    assert run.notices() == {"overlapping_slices": 1}


def test_each_series_of_a_counter_has_its_name(tmp_path):
    values = {"used": 3, "unit": "pages", "free": 4.5}
    counter = {"name": "pool", "ph": "C", "ts": 5, "pid": 1, "tid": 1, "args": values}
    run = imported(tmp_path, json.dumps([*EVENTS, counter]))
    found = run.tuples("SELECT name, value FROM events WHERE value ORDER BY 1")
    assert found == [("pool free", 4.5), ("pool used", 3)]


def test_a_formula_stays_text_in_csv(tmp_path):
    run = imported(tmp_path, ARRAY)
    sql = "SELECT name FROM profile WHERE name LIKE '=%'"
    text = parlens("query", run.path, sql, "--format", "csv").stdout
    assert list(csv.reader(text.splitlines())) == [["name"], ["'=SUM(A1)"]]


def test_the_other_commands_work_on_an_import(tmp_path):
    run = imported(tmp_path, ARRAY)
    for view in ("summary", "flat", "tree", "balance", "critical"):
        assert "solve" in run.report(view), view
    answer = parlens("whatif", run.path, "--speedup", "solve=2", "--format", "json").stdout
    assert json.loads(answer)[0]["predicted_s"] == pytest.approx(0.005)
    parlens("view", run.path, "--html", tmp_path / "page.html")
    parlens("export", run.path, "--to", "otf2", "-o", tmp_path / "archive")
    parlens("import", tmp_path / "archive", "-o", tmp_path / "back")
    assert profile(Run(tmp_path / "back")) == PROFILE


MALFORMED = {
    "no comma": (f"[{LINES[0]}\n{LINES[1]}]".encode(), "trace:2:1: expected ',' or ']'"),
    "no quotes": (b'[\n{"name": solve}]', "a string needs quotes"),
    "no time": (b'[{"ph": "X", "ts": "soon"}]', '"ts" is not a time'),
    "no events": (b'{"events": []}', "traceEvents"),
    "other text": (b"rank,time\n", "neither Chrome's JSON nor"),
    "utf-16": (ARRAY.encode("utf-16"), "UTF-16"),
    "deep": (b'[{"args": ' + b"[" * 100000, "nested more than 256 deep"),
    "long": (gzip.compress(b'[{"name": "' + b"a" * (17 << 20), 1), "longer than 16 MiB"),
    "empty": (b"", "no "),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_input_is_named_and_leaves_no_run(tmp_path, fault):
    content, cause = MALFORMED[fault]
    (tmp_path / "trace").write_bytes(content)
    error = parlens("import", "trace", "-o", "run", cwd=tmp_path, status=2).stderr
    assert "trace" in error
    assert cause in error
    assert [path.name for path in tmp_path.iterdir()] == ["trace"]


def test_an_existing_run_is_not_replaced(tmp_path):
    run = imported(tmp_path, ARRAY)
    (tmp_path / "other").write_text(json.dumps([slice_of("other", 0, 5)]))
    assert "run" in parlens("import", tmp_path / "other", "-o", run.path, status=2).stderr
    assert profile(run) == PROFILE


def test_a_trace_of_eztrace(tmp_path):
    ring = build("mpi/ring.c", "openmpi")
    execute(launch("openmpi", 2, "eztrace", "-t", "openmpi", "-o", tmp_path, ring), cwd=tmp_path)
    [anchor] = tmp_path.glob("*/*.otf2")
    run = Run(tmp_path / "run")
    parlens("import", anchor, "-o", run.path)
    assert traffic(run) == RING
    assert "unmatched_messages" not in run.notices()
    assert "2 ranks" in run.report()

    [events, *_] = anchor.parent.glob("*/*.evt")
    events.write_bytes(events.read_bytes()[:20] + b"\xfe" * 200)
    error = parlens("import", anchor, "-o", tmp_path / "damaged", status=2).stderr
    assert anchor.name in error
    assert not list(tmp_path.glob("*damaged*"))
