"""Builds programs for the advisor, and follows its advice."""

import functools
from pathlib import Path

from harness import BUILD, PARLENS, PROGRAMS, execute

COMPILERS = {".c": "clang-19", ".cpp": "clang++-19", ".f": "flang-new-19", ".f90": "flang-new-19"}
ADVISE = [PARLENS, "cc", "--advise", "--"]


@functools.cache
def build_for_advice(source, *words):
    directory = BUILD / "test-programs" / "advised"
    directory.mkdir(parents=True, exist_ok=True)
    output = directory / Path(source).name.replace(".", "-")
    compiler = COMPILERS[Path(source).suffix]
    command = [*ADVISE, compiler, "-O2", PROGRAMS / source, *words, "-o", output, "-lm"]
    execute(command, cwd=directory)
    return output


def with_directives(text, loops):
    """The source with the directives of these rows of loop_advice pasted in."""
    lines = text.splitlines(keepends=True)
    pasted = {loop["line"]: loop["directive"] for loop in loops}
    for loop in loops:
        for guard in (loop["guards"] or "").splitlines():
            place, directive = guard.split(" ", 1)
            pasted[int(place.rsplit(":", 1)[1])] = directive
    for line in sorted(pasted, reverse=True):
        lines.insert(line - 1, pasted[line] + "\n")
    return "".join(lines)
