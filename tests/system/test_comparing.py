"""diff, scaling, check and the user's metrics: exact on written traces, and on real programs."""

import json
import random
import shutil
from xml.etree import ElementTree

import pytest
from harness import Run, build, launch, measure, parlens


def written(path, ranks):
    """A run in which each rank calls its functions in turn, for so many milliseconds."""
    events = []
    for pid, calls in enumerate(ranks):
        now = 0
        for name, length in calls.items():
            events.append({"name": name, "ph": "X", "ts": now, "dur": length * 1000, "pid": pid})
            now += length * 1000
    trace = path.with_suffix(".json")
    trace.write_text(json.dumps(events))
    parlens("import", trace, "-o", path)
    return path


def rows(*words):
    return json.loads(parlens(*words, "--format", "json").stdout)


def by_name(table):
    return {row["name"]: row for row in table}


def test_diff_ranks_by_effect_and_not_by_size(tmp_path):
    before = written(tmp_path / "a", [{"solve": 100, "gone": 5}, {"idle_work": 10}])
    after = written(tmp_path / "b", [{"solve": 120, "new": 2}, {"idle_work": 90}])
    found = rows("diff", before, after, "--by", "function")
    assert [(row["name"], round(row["effect_s"], 6), row["verdict"]) for row in found[:4]] == [
        ("solve", 0.02, "slower"),
        ("gone", -0.005, "faster"),
        ("new", 0.002, "slower"),
        ("idle_work", 0, "slower"),
    ]
    assert rows("diff", before, after)[0]["change_s"] == pytest.approx(0.017)
    assert "cannot tell a change from noise" in parlens("diff", before, after).stdout
    assert {row["verdict"] for row in rows("diff", before, before)} == {"same"}


def test_code_that_only_joins_the_critical_path_has_no_effect(tmp_path):
    before = written(tmp_path / "a", [{"solve": 100}, {"other": 80}])
    after = written(tmp_path / "b", [{"solve": 50}, {"other": 80}])
    found = by_name(rows("diff", before, after, "--by", "function"))
    assert found["solve"]["effect_s"] == pytest.approx(-0.05)
    assert (found["other"]["effect_s"], found["other"]["verdict"]) == (0, "same")


def test_sleep_has_an_effect_and_lambdas_keep_their_names(tmp_path):
    def version(name, number, wake):
        lambda_name = f"main::{{lambda()#{number}}}::operator()"
        starts = {lambda_name: 0, "last": wake}
        events = [{"name": n, "ph": "X", "ts": ts, "dur": 1000} for n, ts in starts.items()]
        (tmp_path / "trace").write_text(json.dumps(events))
        parlens("import", tmp_path / "trace", "-o", tmp_path / name)
        return tmp_path / name

    first, *others = rows("diff", version("a", 1, 2000), version("b", 2, 9000), "--by", "function")
    assert (first["name"], round(first["effect_s"], 6)) == ("(outside slices)", 0.007)
    assert {row["verdict"] for row in others} == {"same"}


def test_repeated_runs_tell_a_change_from_noise(tmp_path):
    noise = random.Random(3)

    def side(name, steady):
        times = [
            {"jumpy": noise.gauss(200, 30), "steady": noise.gauss(steady, 1)} for _ in range(5)
        ]
        return [written(tmp_path / f"{name}{n}", [calls]) for n, calls in enumerate(times)]

    words = ["diff", *side("a", 100), "--vs", *side("b", 108)]
    found = by_name(rows(*words, "--by", "function"))
    assert (found["steady"]["verdict"], found["jumpy"]["verdict"]) == ("slower", "noise")
    text = parlens(*words).stdout
    assert "steady" in text
    assert "jumpy" not in text
    assert "With 5 and 5 runs" in text


def test_diff_matches_a_real_program_across_a_rebuild(tmp_path):
    runs = []
    for flags in (("-O2", "-g"), ("-O1", "-g")):
        (tmp_path / flags[0]).mkdir()
        command = launch("openmpi", 2, build("mpi/waits.c", "openmpi", flags))
        runs.append(measure(tmp_path / flags[0], command, "--no-report"))
    found = rows("diff", runs[0].path, runs[1].path)
    traffic = [row for row in found if row["aspect"] == "traffic"]
    assert {row["verdict"] for row in traffic} == {"same"}
    assert sum(row["after_bytes"] for row in traffic) == runs[1].value(
        "SELECT sum(bytes) FROM traffic"
    )
    for aspect in ("function", "path"):
        time = sum(row["after_s"] for row in found if row["aspect"] in (aspect, "wait"))
        expected = runs[1].value("SELECT sum(self_s) / (SELECT workers FROM run) FROM profile")
        assert time == pytest.approx(expected, rel=0.01)


@pytest.fixture(scope="module")
def amdahl(tmp_path_factory):
    directory = tmp_path_factory.mktemp("amdahl")
    return {
        p: written(
            directory / f"p{p}", [{"share": 960 / p, "alone": 40}] + [{"share": 960 / p}] * (p - 1)
        )
        for p in (1, 2, 4, 8)
    }


def test_strong_scaling_follows_amdahl(amdahl):
    *sizes, predicted = rows("scaling", *amdahl.values(), "--predict", "32")
    for size, p in zip(sizes, amdahl, strict=True):
        speedup = 1000 / (960 / p + 40)
        assert (size["workers"], size["speedup"], size["efficiency"]) == pytest.approx(
            (p, speedup, speedup / p)
        )
    assert (predicted["workers"], predicted["model"]) == (32, "0.96/p + 0.04")
    assert predicted["low_s"] < predicted["time_s"] == pytest.approx(0.07)
    assert 0.07 < predicted["high_s"] < 0.3

    worst = rows("scaling", *amdahl.values(), "--functions")[0]
    assert (worst["name"], worst["workers"], worst["stops_at"]) == ("alone", 8, 1)
    assert worst["lost_s"] == pytest.approx(0.035)
    text = parlens("scaling", *amdahl.values()).stdout
    assert "alone" in text
    assert "share" not in text


def test_scaling_against_a_serial_run_and_weakly(amdahl, tmp_path):
    serial = written(tmp_path / "serial", [{"share": 700}])
    [size] = rows("scaling", amdahl[4], "--serial", serial)
    assert (size["speedup"], size["efficiency"]) == pytest.approx((2.5, 0.625))
    assert "No prediction" in parlens("scaling", amdahl[4], "--serial", serial).stdout

    weak = [written(tmp_path / f"w{p}", [{"step": 100 + 5 * p}] * p) for p in (2, 4, 8)]
    found = rows("scaling", "--weak", *weak)
    assert [row["efficiency"] for row in found] == pytest.approx(
        [1, 110 / 120, 110 / 140, 110 / 180]
    )
    assert found[2]["speedup"] == pytest.approx(4 * 110 / 140)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("diff 1 2 4", "put --vs"),
        ("diff 1 2 --vs", "both sides"),
        ("diff 1 1 --vs 2", "given twice"),
        ("diff 1 2 --by line", "--by 'line'"),
        ("scaling 2", "different sizes"),
        ("scaling 4 --serial 2", "has 2 workers"),
        ("scaling 1 2 --predict many", "--predict 'many'"),
    ],
)
def test_bad_usage_is_explained(amdahl, words, cause):
    words = [amdahl[int(word)] if word.isdigit() else word for word in words.split()]
    assert cause in parlens(*words, status=2).stderr


LIMITS = """# Limits

(SELECT ranks FROM run) = 2
(SELECT wall_s FROM run) < 0.5 * (SELECT wall_s FROM baseline.run)  # größer & <better>
NOT EXISTS (SELECT name, calls FROM profile WHERE name = 'alone' OR name = '#(')
(SELECT calls FROM profile WHERE name = 'misspelt') < 5
(SELECT sum(self_s) FROM baseline.profile WHERE name = 'share') BETWEEN 0.95 AND 0.97;
"""
FAILURES = ["0.52 < 0.5 * 1", "NOT EXISTS (name = 'alone', calls = 1)", "(no row) < 5"]


@pytest.mark.parametrize("saved", [LIMITS, "\ufeff" + LIMITS.replace("\n", "\r\n").rstrip()])
def test_check_gives_the_failing_values(amdahl, tmp_path, saved):
    (tmp_path / "limits").write_bytes(saved.encode())
    words = ["check", amdahl[2], "limits", "--baseline", amdahl[1], "--junit", "out.xml"]
    text = parlens(*words, cwd=tmp_path, status=1).stdout
    assert "limits:4: failed: größer & <better>" in text
    assert all(failure in text for failure in FAILURES)
    assert "2 of 5 assertions held" in text
    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("5", "3")
    assert [failure.get("message") for failure in suite.iter("failure")] == FAILURES
    assert suite[1].get("name") == "größer & <better>"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"1\n(SELECT wal_s FROM run) < 1", "limits:2: no such column: wal_s"),
        (b"(SELECT 1 FROM baseline.run)", "limits:1: this needs another run"),
        (b"(SELECT count(*) FROM Baseline.events) > 0", "no table events"),
        (b"\n\n(SELECT wall_s\nFROM run) < 1", "limits:3: the brackets"),
        (b"1); DELETE FROM run; SELECT (1", "limits:1: the brackets"),
        (b"# nothing", "no assertion"),
        ("1 < 2".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_faulty_check_is_no_failure(amdahl, tmp_path, text, cause):
    (tmp_path / "limits").write_bytes(text)
    words = ["check", amdahl[2], "limits", "--junit", "out.xml"]
    assert cause in parlens(*words, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out.xml").exists()


def test_check_warns_of_rows_that_it_does_not_test(amdahl, tmp_path):
    (tmp_path / "limits").write_text("(SELECT rank FROM threads) < 1\n(SELECT ranks FROM run) = 2")
    result = parlens("check", amdahl[2], "limits", "--junit", "-", cwd=tmp_path)
    assert result.stderr.count("several rows") == result.stderr.count("limits:1:") == 1
    assert "<testsuite" in result.stdout


METRICS = """\ufeff-- Ours; not theirs\r
CREATE VIEW by_name AS SELECT name, sum(self_s) AS time_s FROM profile WHERE calls GROUP BY 1;\r
\r
create view "größte" as select max(time_s) / sum(time_s) AS share_p from by_name"""


def test_metrics_are_shown_queried_and_checked(amdahl, tmp_path):
    file = tmp_path / "metrics.sql"
    file.write_bytes(METRICS.encode())
    text = Run(amdahl[2]).report("--metrics", file)
    assert all(part in text for part in ("by_name", "960 ms", "größte", "96%"))
    expected = [{"share_p": pytest.approx(0.96)}]
    assert rows("report", amdahl[2], "größte", "--metrics", file) == expected
    assert rows("query", amdahl[2], "SELECT * FROM größte", "--metrics", file) == expected
    (tmp_path / "limits").write_text("(SELECT * FROM größte) = (SELECT * FROM baseline.größte)")
    parlens("check", amdahl[2], tmp_path / "limits", "--baseline", amdahl[4], "--metrics", file)
    assert "no such table" in parlens("query", amdahl[2], "SELECT * FROM by_name", status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "CREATE VIEW a AS SELECT 1;\nCREATE VIEW b AS SELECT x FROM run",
            "metrics:2: no such column",
        ),
        ("CREATE VIEW profile AS SELECT 1", "already exists"),
        ("CREATE VIEW Events AS SELECT 1", "already exists"),
        ("ATTACH 'made' AS other", "a metric is written"),
        ("VACUUM INTO 'made'", "a metric is written"),
        ("DELETE FROM run", "a metric is written"),
        ("", "no metric"),
    ],
)
def test_a_metric_can_only_be_a_view(amdahl, tmp_path, text, cause):
    (tmp_path / "metrics").write_text(text)
    words = ["report", amdahl[2], "--metrics", "metrics"]
    assert cause in parlens(*words, cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["metrics"]


@pytest.mark.parametrize(
    "sql",
    [
        "VACUUM INTO 'made'",
        "ATTACH 'made' AS other",
        "DELETE FROM run",
        "PRAGMA query_only = 0",
        "SELECT load_extension('made')",
        "SELECT writefile('made', 'x')",
    ],
)
def test_a_query_writes_nothing(amdahl, tmp_path, sql):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    shutil.copytree(amdahl[2], tmp_path / "run")
    Run(tmp_path / "run").report()
    before = files()
    parlens("query", "run", sql, cwd=tmp_path, status=2)
    assert files() == before
