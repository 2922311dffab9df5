"""Loops with known verdicts, and the directives that the advisor gives for them."""

import re
from pathlib import Path

import pytest
from advice import build_for_advice, with_directives
from harness import PROGRAMS, execute, measure

SOURCES = ["advice/loops.c", "advice/loops.cpp", "advice/loops.f90", "advice/fixed.f"]
WITH_OPENMP = {".c": "gcc", ".cpp": "g++", ".f": "gfortran", ".f90": "gfortran"}


def marks_of(source):
    """A mark has the verdict, and then a part of the directive, or words of the reason."""
    lines = (PROGRAMS / source).read_text().splitlines()
    found = (re.search(r"@(parallel|reduction|serial) ?(.*?)(?: ?\*/)?$", line) for line in lines)
    return {number: mark.groups() for number, mark in enumerate(found, 1) if mark}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    output = tmp_path_factory.mktemp("plain") / "plain.o"
    execute(["gcc", "-c", PROGRAMS / "advice/plain.c", "-o", output])
    return output


@pytest.fixture(scope="module", params=SOURCES)
def advised(request, tmp_path_factory, plain):
    program = build_for_advice(request.param, plain)
    run = measure(tmp_path_factory.mktemp("advised"), [program])
    return request.param, run, run.rows("SELECT * FROM loop_advice ORDER BY line")


def test_there_are_enough_loops():
    assert len(marks_of("advice/loops.c")) >= 60
    assert len(marks_of("advice/loops.f90")) + len(marks_of("advice/fixed.f")) >= 30


def is_as_marked(loop, verdict, detail):
    if verdict != "serial":
        return loop["verdict"] == verdict and detail in loop["advice"].replace("\n!$omp&", "")
    facts = [loop["variable"], loop["dependence"], str(loop["distance"])]
    words = facts + re.findall("[a-z]+", loop["advice"])
    return loop["verdict"] == verdict and all(word in words for word in detail.split())


def test_each_loop_gets_its_verdict(advised):
    source, run, loops = advised
    marks = marks_of(source)
    assert [loop["line"] for loop in loops] == list(marks)
    wrong = [loop for loop in loops if not is_as_marked(loop, *marks[loop["line"]])]
    assert [f"{loop['line']} {loop['verdict']}: {loop['advice']}" for loop in wrong] == []
    assert run.notices() == {}


def test_each_directive_keeps_the_serial_answer(advised, plain, tmp_path):
    source, run, loops = advised
    depths = dict(run.tuples("SELECT loop_id, max(depth) FROM parallelism GROUP BY loop_id"))
    text = (PROGRAMS / source).read_text()
    copy = tmp_path / Path(source).name
    # A directive inside another would get only one thread, so each depth has a build of its own.
    for depth in {depths[loop["loop_id"]] for loop in loops if loop["directive"]}:
        chosen = [each for each in loops if each["directive"] and depths[each["loop_id"]] == depth]
        copy.write_text(with_directives(text, chosen))
        compiler = WITH_OPENMP[copy.suffix]
        execute([compiler, "-fopenmp", copy, plain, "-o", "pasted", "-lm"], cwd=tmp_path)
        for threads in "2", "5":
            environment = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}
            assert execute([tmp_path / "pasted"], env=environment).stdout == run.stdout
