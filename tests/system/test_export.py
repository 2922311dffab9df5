"""Exports, as programs that we did not write read them, and as Parlens reads them back."""

import gzip
import json
import re
from collections import Counter

import pytest
from harness import BUILD, Run, build, execute, launch, launch_pes, measure, parlens
from one_sided import FLAGS

OPENMP = ("-O2", "-g", "-D_GNU_SOURCE", "-fopenmp", "-fno-optimize-sibling-calls", "-latomic")
JOBS = {
    "messages": lambda: launch("mpich", 2, build("mpi/point_to_point.c", "mpich")),
    "waits": lambda: launch("openmpi", 2, build("mpi/waits.c", "openmpi")),
    "collectives": lambda: launch("openmpi", 3, build("mpi/collectives.c", "openmpi")),
    "communicators": lambda: launch("openmpi", 3, build("mpi/communicators.c", "openmpi")),
    "windows": lambda: launch("openmpi", 3, build("mpi/windows.c", "openmpi", FLAGS)),
    "shmem": lambda: launch_pes(3, build("shmem/waits.c", flags=FLAGS, compiler="oshcc")),
    "openmp": lambda: [build("threads/constructs.c", None, OPENMP, "gcc"), "locks"],
}
RECORDS = {
    "messages": "MPI_SEND MPI_RECV MPI_ISEND MPI_ISEND_COMPLETE MPI_IRECV_REQUEST MPI_IRECV",
    "waits": "MPI_SEND MPI_RECV",
    "collectives": "MPI_COLLECTIVE_BEGIN MPI_COLLECTIVE_END",
    "communicators": "MPI_SEND MPI_COLLECTIVE_END",
    "windows": "RMA_PUT RMA_GET RMA_ATOMIC",
    "shmem": "RMA_PUT",
    "openmp": "THREAD_FORK THREAD_TEAM_BEGIN THREAD_ACQUIRE_LOCK THREAD_RELEASE_LOCK",
}
CALLS = "SELECT rank, thread, path, sum(calls) FROM profile WHERE calls GROUP BY 1, 2, 3"
TRAFFIC = "SELECT origin, target, kind, sum(messages), sum(bytes) FROM traffic GROUP BY 1, 2, 3"
FIRST_CALL = "SELECT min(start_s) FROM events"
WAITS = "SELECT rank || path || pattern, sum(wait_s) FROM waits GROUP BY 1"
TIMES = "SELECT rank || path, sum(self_s) FROM profile GROUP BY 1"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    made = {}

    def run_of(name):
        if name not in made:
            directory = tmp_path_factory.mktemp(name)
            made[name] = measure(
                directory, JOBS[name](), "--no-report", env={"OMP_NUM_THREADS": "3"}
            )
        return made[name]

    return run_of


def export(run, target, output, *flags):
    parlens("export", run.path, "--to", target, "-o", output, *flags)
    return output


def printed_records(archive):
    result = execute(["otf2-print", "--warnings-as-errors", archive / "traces.otf2"])
    assert result.stderr == ""
    return Counter(re.findall(r"^([A-Z_]+) +\d+ +\d+", result.stdout, re.MULTILINE))


def assert_same_times(first, second, sql):
    ours, theirs = dict(first.tuples(sql)), dict(second.tuples(sql))
    for key in ours.keys() | theirs.keys():
        assert theirs.get(key, 0) == pytest.approx(ours.get(key, 0), rel=0.01, abs=2e-4), key


@pytest.mark.parametrize("name", JOBS)
def test_otf2_is_read_without_warnings_and_comes_back_the_same(runs, name, tmp_path):
    run = runs(name)
    archive = export(run, "otf2", tmp_path / "archive")
    records = printed_records(archive)
    assert records["ENTER"] == records["LEAVE"]
    assert records.keys() >= set(RECORDS[name].split())

    back = Run(tmp_path / "back")
    parlens("import", archive, "-o", back.path)
    assert back.value("SELECT ended FROM run") == "finished"
    assert back.value(FIRST_CALL) == pytest.approx(run.value(FIRST_CALL), abs=1e-8)
    assert back.tuples(CALLS) == run.tuples(CALLS)
    assert back.tuples(TRAFFIC) == run.tuples(TRAFFIC)
    assert_same_times(run, back, WAITS)
    assert_same_times(run, back, TIMES)


@pytest.mark.parametrize("name", ["messages", "waits", "communicators", "windows"])
def test_the_standard_records_alone_give_the_traffic(runs, name, tmp_path):
    run = runs(name)
    archive = export(run, "otf2", tmp_path / "archive")
    back = Run(tmp_path / "back")
    back.path.mkdir()
    execute([BUILD / "tests" / "import-as-foreign", archive, back.path])
    assert back.tuples(TRAFFIC) == run.tuples(TRAFFIC)
    # OTF2 has no record for a receive whose request was freed.
    freed = 1 if name == "messages" else 0
    assert back.notices().get("unmatched_messages", 0) == freed


def test_standard_output_is_appended_to(runs, tmp_path):
    (tmp_path / "log").write_text("before\n")
    with (tmp_path / "log").open("a") as log:
        parlens("export", runs("waits").path, "--to", "folded", "-o", "-", stdout=log)
    folded = export(runs("waits"), "folded", tmp_path / "folded").read_text()
    assert (tmp_path / "log").read_text() == "before\n" + folded


def test_chrome_has_every_call_and_message(runs, tmp_path):
    run = runs("waits")
    text = export(run, "chrome", tmp_path / "trace.json").read_bytes()
    assert gzip.decompress(export(run, "chrome", tmp_path / "trace.gz").read_bytes()) == text
    events = json.loads(text)["traceEvents"]
    slices = Counter(event["name"] for event in events if event["ph"] in "BX")
    for name in ("MPI_Send", "MPI_Recv", "MPI_Barrier"):
        assert slices[name] == run.value(f"SELECT count(*) FROM events WHERE name = '{name}'") > 0
    starts, ends = (sorted(e["id"] for e in events if e["ph"] == phase) for phase in "sf")
    assert starts == ends
    assert len(set(starts)) == run.value("SELECT sum(messages) FROM traffic")


def decode(path):
    with path.open("rb") as stream:
        return execute(["protoc", "--decode_raw"], stdin=stream).stdout


def test_perfetto_slices_begin_and_end(runs, tmp_path):
    run = runs("waits")
    text = decode(export(run, "perfetto", tmp_path / "trace.pftrace"))
    events = json.loads(export(run, "chrome", tmp_path / "trace.json").read_text())["traceEvents"]
    # Field 9 of a TrackEvent is its type.
    types = Counter(re.findall(r"^    9: (\d)$", text, re.MULTILINE))
    assert types["1"] == types["2"] == sum(event["ph"] in "BX" for event in events)
    assert '"MPI_Recv"' in text


def test_profiles_add_up_to_the_run(runs, tmp_path):
    run = runs("waits")
    total = run.value("SELECT sum(self_s) FROM profile")
    lines = parlens("export", run.path, "--to", "folded", "-o", "-").stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == pytest.approx(
        total * 1e6, abs=len(lines) + 100
    )
    assert any(re.fullmatch(r"main;.*MPI_Recv \d+", line) for line in lines)

    packed = export(run, "pprof", tmp_path / "profile.pb.gz")
    (tmp_path / "profile.pb").write_bytes(gzip.decompress(packed.read_bytes()))
    strings = re.findall(r'^6: "(.*)"$', decode(tmp_path / "profile.pb"), re.MULTILINE)
    assert strings[0] == ""
    assert {"nanoseconds", "main"} <= set(strings)


def test_a_cut_keeps_to_its_ranks_and_time(runs, tmp_path):
    run = runs("waits")
    first, last = run.tuples("SELECT min(start_s), max(end_s) FROM events WHERE name = 'MPI_Recv'")[
        0
    ]
    start, end = first + (last - first) / 3, last - (last - first) / 3
    cut = ["--ranks", "1", "--time", f"{start:.6f}:{end:.6f}"]
    events = json.loads(export(run, "chrome", tmp_path / "cut.json", *cut).read_text())
    slices = [event for event in events["traceEvents"] if event["ph"] in "BEX"]
    assert len({event["pid"] for event in slices}) == 1
    assert min(event["ts"] for event in slices) == pytest.approx(start * 1e6, abs=1)
    assert max(event["ts"] + event.get("dur", 0) for event in slices) == pytest.approx(
        end * 1e6, abs=1
    )

    assert printed_records(export(run, "otf2", tmp_path / "archive", *cut))["ENTER"]
    parlens("import", tmp_path / "archive", "-o", tmp_path / "back")
    assert "trace_is_excerpt" in Run(tmp_path / "back").notices()

    lines = parlens("export", run.path, "--to", "folded", "-o", "-", *cut).stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == pytest.approx(
        (end - start) * 1e6, rel=0.05
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--to", "vampir"], "vampir"),
        (["--to", "chrome", "--time", "3:2"], "--time"),
        (["--to", "chrome", "--ranks", "7"], "its ranks are 0-1"),
        ([], "--to"),
    ],
)
def test_a_refused_export_leaves_nothing(runs, tmp_path, flags, cause):
    result = parlens("export", runs("waits").path, "-o", tmp_path / "out", *flags, status=2)
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
