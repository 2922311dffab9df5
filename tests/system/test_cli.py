"""The command line, as a user or a script meets it."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import shutil
import struct
import termios

import pytest
from faults import calls, notices, program, time_in
from harness import BUILD, PARLENS, Run, each_mpi, execute, finish, launch, measure, parlens, start

COMMANDS = ["run", "report", "query", "analyze", "view", "export", "import", "doctor"]
COMMANDS += ["diff", "scaling", "check"]
VIEWS = ["summary", "flat", "tree", "lines", "balance", "ranks", "traffic", "waits", "environment"]
ODD = "a b'c\"d=e\x1b[31m,%s\\n\udcff"


def late_rank(mpi, rounds=1):
    return launch(mpi, 2, program("late_rank.c", mpi), rounds)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return measure(tmp_path_factory.mktemp("cli"), late_rank("openmpi", 10))


def view_rows(run, *words):
    return json.loads(run.report(*words, "--format", "json"))


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def on_terminal(*words, **env):
    """What the command prints on a terminal of 80 columns."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = {"TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **env}
    process = start([PARLENS, *words], env=env, stdout=theirs)
    os.close(theirs)
    output = b""
    with pytest.raises(OSError):  # how a terminal says that its other side has closed
        while True:
            output += os.read(ours, 4096)
    os.close(ours)
    assert finish(process).returncode == 0
    return output.decode().replace("\r\n", "\n")


def test_input_output_and_status_pass_through(tmp_path):
    command = [PARLENS, "run", "--", program("serial.c"), 42]
    result = finish(start(command, cwd=tmp_path, stdin=-1), "two\nlines")
    assert (result.stdout, result.returncode) == ("two\nlines", 42)
    run = Run(tmp_path / "serial-1.parlens")
    assert run.tuples("SELECT ended, exit_status, ranks FROM run") == [("failed", 42, 1)]


def test_a_serial_program_is_rank_0(tmp_path):
    run = measure(tmp_path, [program("serial.c")])
    assert run.tuples("SELECT DISTINCT rank, process, thread FROM profile") == [(0, 0, 0)]
    assert time_in(run, "compute") > 0.02
    assert "compute (serial.c:" in run.stderr


def test_default_names_count_up_and_name_the_program(tmp_path):
    for _ in range(2):
        parlens("run", "--", *late_rank("mpich"), cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["late_rank-1.parlens", "late_rank-2.parlens"]


@pytest.mark.parametrize("name", ["run.parlens", "results", "results/data"])
def test_nothing_is_overwritten(tmp_path, name):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    measure(tmp_path, ["true"])
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "data").write_text("precious")
    before = contents()
    result = parlens("run", "-o", name, "--", "touch", "ran", cwd=tmp_path, status=2)
    assert "choose another name with -o" in result.stderr
    assert contents() == before


@each_mpi
def test_wrapper_shells_and_scripts_are_not_ranks(tmp_path, mpi):
    script = tmp_path / "wrapper"
    script.write_text('#!/bin/bash\nuname > /dev/null\n"$@"\nls > /dev/null\n')
    script.chmod(0o755)
    run = measure(tmp_path, [script, *launch(mpi, 2, script, program("late_rank.c", mpi), 1)])
    assert run.tuples("SELECT rank, process FROM threads ORDER BY 1") == [(0, 0), (1, 0)]
    assert calls(run, "MPI_Barrier") == {0: 1, 1: 1}
    assert notices(run) == {}


@each_mpi
def test_each_job_of_a_command_is_a_run(tmp_path, mpi):
    first = measure(tmp_path, ["sh", "-c", '"$@" 1 && "$@" 2', "sh", *late_rank(mpi)[:-1]])
    second = Run(tmp_path / "run-job2.parlens")
    assert "2 jobs" in first.stderr
    assert [calls(run, "MPI_Send") for run in (first, second)] == [{0: 1}, {0: 2}]
    assert notices(first) == notices(second) == {}


def test_a_static_program_runs_and_is_explained(tmp_path):
    run = measure(tmp_path, [program("serial.c", None, "-static"), 3], status=3)
    assert "is statically linked" in run.stderr


def test_a_static_program_is_recognised_behind_a_launcher(tmp_path):
    run = measure(tmp_path, launch("openmpi", 2, program("serial.c", None, "-static")))
    assert "is statically linked" in run.stderr


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_start_leaves_no_run(tmp_path, command, status):
    [line] = measure(tmp_path, [command], status=status).stderr.splitlines()
    assert f"cannot run {command}" in line
    assert os.listdir(tmp_path) == []


def test_a_run_that_measured_nothing_says_why(tmp_path):
    run = measure(tmp_path, ["env", "-u", "LD_PRELOAD", program("serial.c")])
    assert "no process was measured" in run.stderr
    assert "LD_PRELOAD" in parlens("report", run.path, status=2).stderr


def test_no_report_leaves_the_tables_for_later(tmp_path):
    executable = shutil.copy(program("serial.c"), tmp_path)
    run = measure(tmp_path, [executable], "--no-report")
    os.unlink(executable)
    assert run.stderr == ""
    assert not (run.path / "tables.sqlite").exists()
    assert "compute (serial.c:" in run.report()
    assert (run.path / "tables.sqlite").exists()


def test_a_misspelt_setting_earns_a_hint(tmp_path):
    run = measure(tmp_path, ["true"], env={"PARLENS_TRACE_LIMT": "1M"})
    assert "did you mean PARLENS_TRACE_LIMIT?" in run.stderr


@pytest.mark.parametrize(
    "table, columns",
    {
        "run": "command ended exit_status wall_s ranks calls overhead_s clock_error_s",
        "notices": "name count detail",
        "environment": "rank key value",
        "profile": "rank process thread path path_id name kind file line calls total_s self_s "
        "raw_s min_s max_s stddev_s bytes_sent bytes_received",
        "lines": "rank name file line self_s",
        "traffic": "origin target kind path path_id size_class messages bytes",
        "events": "rank process thread start_s end_s path path_id name kind peer bytes calls "
        "inside_s",
        "waits": "rank process thread pattern path path_id name file line count wait_s",
    }.items(),
)
def test_released_columns_stay(run, table, columns):
    text = parlens("query", run.path, f"SELECT * FROM {table}", "--format", "csv").stdout
    assert set(columns.split()) <= set(text.splitlines()[0].split(","))


@pytest.mark.parametrize("view", VIEWS)
def test_csv_and_json_hold_the_same_rows(run, view):
    rows = view_rows(run, view)
    cells = list(csv.DictReader(io.StringIO(run.report(view, "--format", "csv"))))
    assert len(rows) == len(cells) > 0
    for row, texts in zip(rows, cells):
        assert list(row) == list(texts)
        for column, value in row.items():
            assert texts[column] == "" if value is None else type(value)(texts[column]) == value


@pytest.mark.parametrize(
    "view, column, sql, words",
    [
        (
            "summary",
            "waiting_s",
            "total(wait_s) FROM waits WHERE {}",
            "compute (late_rank.c:",
        ),
        ("flat", "self_s", "total(self_s) FROM profile WHERE {}", "MPI_Recv in main"),
        ("tree", "calls", "sum(calls) FROM profile WHERE {}", " MPI_Recv"),
        ("lines", "self_s", "total(self_s) FROM lines WHERE {}", "late_rank.c:"),
        ("ranks", "calls", "sum(calls) FROM events WHERE {}", "computing"),
        ("waits", "wait_s", "total(wait_s) FROM waits WHERE {}", "late sender"),
        (
            "traffic",
            "bytes",
            "total(bytes) FROM (SELECT origin AS rank, bytes FROM traffic) WHERE {}",
            "MPI_Send",
        ),
    ],
)
def test_views_agree_with_query(run, view, column, sql, words):
    for option, condition in [([], "true"), (["--ranks", "1"], "rank = 1")]:
        expected = run.value("SELECT " + sql.format(condition))
        assert total(view_rows(run, view, *option), column) == pytest.approx(expected)
    assert words in run.report(view)


def test_waits_have_the_share_that_the_summary_gives(run):
    [summary] = view_rows(run, "summary")
    parts = ["computing_s", "waiting_s", "transferring_s", "io_s", "asleep_s"]
    share = summary["waiting_s"] / sum(summary[part] for part in parts)
    assert total(view_rows(run, "waits"), "share") == pytest.approx(share)


def test_balance_agrees_with_query(run):
    [row] = [row for row in view_rows(run, "balance") if row["name"] == "compute"]
    spent = run.value("SELECT total(self_s) FROM lines WHERE name = 'compute'")
    assert (row["min_s"], row["max_s"]) == (0, pytest.approx(spent))
    assert (row["max_rank"], row["balance"]) == (0, pytest.approx(0.5))


def test_time_selects_a_stretch(run):
    sends = run.tuples("SELECT start_s, end_s FROM events WHERE name = 'MPI_Send' ORDER BY 1")
    middle = (sends[2][1] + sends[3][0]) / 2
    for window, count in [(f":{middle}", 3), (f"{middle}:", 7)]:
        rows = view_rows(run, "flat", "--time", window)
        assert [row["calls"] for row in rows if row["name"] == "MPI_Send"] == [count]
        assert total(view_rows(run, "traffic", "--time", window), "messages") == count


def test_raw_leaves_the_cost_of_measuring_in(run):
    raw = run.value("SELECT total(raw_s) FROM profile WHERE name = 'main'")
    rows = [row for row in view_rows(run, "flat", "--raw") if row["name"] == "main"]
    assert total(rows, "total_s") == pytest.approx(raw)
    assert raw > run.value("SELECT total(total_s) FROM profile WHERE name = 'main'")


def test_all_shows_every_row(run):
    notes = run.value("SELECT count(*) + (count(*) > 0) FROM notices")
    caption_and_headings = 2
    lines = run.report("tree", "--all").splitlines()
    assert len(lines) - notes - caption_and_headings == len(view_rows(run, "tree"))


def test_format_may_stand_anywhere(run):
    words = ["query", run.path, "SELECT 1 AS one"]
    for place in range(4):
        result = parlens(*words[:place], "--format", "csv", *words[place:])
        assert result.stdout == "one\n1\n"
    assert parlens("--format=json", "report", run.path).stdout.startswith("[")


@pytest.mark.parametrize(
    "words, hint",
    [
        ("reprot", "did you mean 'report'"),
        ("--format", "--help"),
        ("run", "usage: parlens run"),
        ("run -o", "needs a value"),
        ("run --no-reprot -- true", "did you mean --no-report"),
        ("run --no-report=1 -- true", "takes no value"),
        ("run --trace-limit lots -- true", "such as 500M"),
        ("run --sample-rate -1 -- true", "from 0 to"),
        ("report", "usage: parlens report"),
        ("report nowhere", "does not exist"),
        ("report .", "is not a run"),
        ("report RUN wiats", "did you mean 'waits'"),
        ("report RUN flat tree", "unexpected argument"),
        ("report RUN --ranks 3-1", "such as 0-3,8"),
        ("report RUN --ranks 9", "its ranks are 0-1"),
        ("report RUN --time 2:1", "FROM must be less"),
        ("report RUN --time soon", "FROM:TO"),
        ("report RUN --time 9999:", "after the run"),
        ("report RUN --format xml", "table, csv or json"),
        ("query RUN", "usage: parlens query"),
        ("query RUN SELEKT", "syntax error"),
        ("query RUN ;", "the query is empty"),
        ("analyze nowhere", "does not exist"),
        ("doctor now", "unexpected argument"),
    ],
)
def test_bad_usage_exits_2_with_one_line(run, tmp_path, words, hint):
    words = [run.path if word == "RUN" else word for word in words.split()]
    result = parlens(*words, status=2, cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert hint in line
    assert result.stdout == ""
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM run",
        "CREATE TEMP TABLE mine (x)",
        "ATTACH 'other.sqlite' AS other",
        "VACUUM INTO 'other.sqlite'",
        "PRAGMA query_only = OFF",
        "SELECT 1; DROP TABLE run",
    ],
)
def test_query_only_reads(run, tmp_path, sql):
    before = (run.path / "tables.sqlite").read_bytes()
    parlens("query", run.path, sql, status=2, cwd=tmp_path)
    assert (run.path / "tables.sqlite").read_bytes() == before
    assert os.listdir(tmp_path) == []


def test_output_that_cannot_be_written_is_an_error(run):
    with open("/dev/full", "w") as full:
        result = finish(start([PARLENS, "report", run.path], stdout=full))
    assert result.returncode == 2
    assert "No space left" in result.stderr


@each_mpi
def test_odd_text_stays_text(tmp_path, mpi):
    directory = tmp_path / ODD
    directory.mkdir()
    executable = shutil.copy(program("late_rank.c", mpi), directory / ODD)
    command = launch(mpi, 2, executable, 1, "line\nstatus=9")
    run = measure(directory, command, env={"OMP_ODD": ODD})
    shown = ODD.replace("\udcff", "\ufffd")
    assert run.tuples("SELECT ended, exit_status FROM run") == [("finished", 0)]
    assert run.value("SELECT command FROM run").endswith(" 1 'line\nstatus=9'")
    assert run.value("SELECT value FROM environment WHERE key = 'OMP_ODD' AND rank = 0") == shown
    assert time_in(run, "compute") > 0
    table = parlens("query", run.path, "SELECT * FROM environment").stdout
    for text in (run.stderr, run.report("environment"), table):
        assert "\x1b" not in text and "\ufffd" not in text


def test_csv_quotes_text_and_disarms_formulas(run):
    sql = """SELECT 'a,"b"' || char(10), '=1+1', -1"""
    text = parlens("query", run.path, sql, "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(text)))[1] == ['a,"b"\n', "'=1+1", "-1"]


def test_colour_and_bars_are_for_terminals(run):
    for view in ("summary", "traffic"):
        assert re.search("\x1b\\[[0-9;]+m█", on_terminal("report", run.path, view))
        plain = on_terminal("report", run.path, view, NO_COLOR="1")
        assert "█" in plain and "\x1b" not in plain
        assert on_terminal("report", run.path, view, LC_ALL="C").isascii()
        piped = run.report(view)
        assert piped.isascii() and "\x1b" not in piped and "##" not in piped


@pytest.mark.parametrize("view", VIEWS)
def test_views_fit_80_columns(run, view):
    lines = on_terminal("report", run.path, view, NO_COLOR="1").splitlines()
    # A command to copy is never broken.
    command = re.compile(r"(More:| {5}) parlens ")
    assert [line for line in lines if len(line) > 80 and not command.match(line)] == []


def test_a_narrow_terminal_loses_columns_before_names(run):
    narrow = on_terminal("report", run.path, "flat")
    assert "MPI_Recv in main" in narrow and "deviation" not in narrow
    assert "--all, shows more columns" in narrow
    assert "deviation" in on_terminal("report", run.path, "flat", "--all")
    assert on_terminal("report", run.path, NO_COLOR="1").startswith("late_rank 10 ")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command):
    text = parlens(command, "--help").stdout
    assert f"parlens {command}" in text.partition("Examples:")[2]
    assert parlens("help", command).stdout == text
    overview = parlens("--help").stdout
    assert f"\n  {command} " in overview
    assert [line for line in (text + overview).splitlines() if len(line) > 80] == []


def test_doctor_finds_the_installation_whole():
    rows = json.loads(parlens("doctor", "--format", "json").stdout)
    statuses = {row["part"]: row["status"] for row in rows}
    assert {statuses[part] for part in ("recorder", "keeper", "Open MPI", "MPICH")} == {"ok"}


def test_analyze_rebuilds_the_same_tables(run, tmp_path):
    copy = Run(shutil.copytree(run.path, tmp_path / "copy"))
    old = (copy.path / "tables.sqlite").stat().st_ino
    assert parlens("analyze", copy.path).stdout == ""
    assert (copy.path / "tables.sqlite").stat().st_ino != old
    for table in ("run", "profile", "waits", "events"):
        assert copy.rows(f"SELECT * FROM {table}") == run.rows(f"SELECT * FROM {table}")


@pytest.mark.parametrize("place", ["moved", "with a space"])
def test_an_installed_tree_can_be_moved(tmp_path, place):
    execute(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"])
    tree = (tmp_path / "prefix").rename(tmp_path / place)
    link = tmp_path / "link"
    link.symlink_to(tree / "bin" / "parlens")
    for mpi in ("openmpi", "mpich"):
        execute([link, "run", "-o", mpi, "--", *late_rank(mpi)], cwd=tmp_path)
        assert calls(Run(tmp_path / mpi), "MPI_Barrier") == {0: 1, 1: 1}

    (tree / "lib" / "parlens" / "parlens-keeper").unlink()
    assert "broken" in execute([link, "doctor"], status=2).stdout
    assert "is missing" in execute([link, "run", "true"], status=2, cwd=tmp_path).stderr
