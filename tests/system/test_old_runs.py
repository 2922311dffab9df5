"""Every format version has recorded runs in tests/fixtures, and they open whole."""

import json
import re

import pytest
from harness import ROOT, Run, execute, parlens

FIXTURES = ROOT / "tests" / "fixtures"
RECORDS = (ROOT / "src" / "format" / "records.h").read_text()
NEWEST = int(re.search(r"PL_FORMAT_VERSION\D+(\d+)", RECORDS)[1])


def assert_answers(run, answers):
    for question, rows in answers.items():
        found = parlens("query", run.path, question, "--format", "csv").stdout
        assert found.splitlines()[1:] == rows, question


@pytest.mark.parametrize("name", ["finished", "untraced", "killed", "advised"])
@pytest.mark.parametrize("version", range(1, NEWEST + 1))
def test_a_stored_run_opens_whole(tmp_path, version, name):
    execute(["tar", "-xJf", FIXTURES / f"format-{version}.tar.xz", f"./{name}"], cwd=tmp_path)
    answers = json.loads((FIXTURES / f"format-{version}.json").read_text())[name]
    run = Run(tmp_path / name)
    assert_answers(run, answers)
    parlens("analyze", run.path)
    assert_answers(run, answers)
    assert run.report()
    if name == "killed":
        assert run.value("SELECT count(*) FROM status WHERE detail GLOB '*next parallel*'") == 2
    if name in ("finished", "killed"):
        cause = "SELECT name, rank FROM causes ORDER BY direct_s DESC LIMIT 1"
        assert run.tuples(cause) == [("compute", 1)]
        parlens("view", run.path, "--html", tmp_path / "page.html")
        parlens("export", run.path, "--to", "chrome", "-o", tmp_path / "trace.json")
