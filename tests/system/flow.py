"""Builds and starts programs that use libparlens-flow."""

import functools
import re

import pytest
from harness import BUILD, execute, launch

SANITIZERS = {"address": "address,undefined", "thread": "thread"}


def link_flags(directory):
    return [f"-I{BUILD}/include", f"-L{directory}", f"-Wl,-rpath,{directory}", "-lparlens-flow"]


@functools.cache
def build(source, sanitizer=None, compiler="gcc"):
    """With a sanitizer, the library has it too."""
    library = BUILD / "tests" / f"flow-{sanitizer}" if sanitizer else BUILD / "lib"
    if not (library / "libparlens-flow.so").exists():
        pytest.skip("the sanitized libraries are built only with gcc")
    flags = [f"-fsanitize={SANITIZERS[sanitizer]}", "-O0"] if sanitizer else ["-O2"]
    output = BUILD / "test-programs" / "flow" / f"{compiler}-{sanitizer}" / source.parent.name
    output.mkdir(parents=True, exist_ok=True)
    output /= source.stem
    flags += ["-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wshadow", "-Werror"]
    flags += ["-Wno-missing-field-initializers"]
    execute([compiler, *flags, source, "-o", output, *link_flags(library), "-lm"])
    return output


def command(way, program, *words):
    """`way` is an MPI, or None for no launcher; and the ranks, and the threads of each."""
    mpi, ranks, threads = way
    words = ["env", f"PARLENS_FLOW_THREADS={threads}", program, *words]
    return launch(mpi, ranks, *words) if mpi else words


def counts(result):
    """What PARLENS_FLOW_COUNTS=1 has printed, by rank."""
    lines = re.findall(r"parlens-flow: (rank=.*)", result.stderr)
    rows = [{key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", line)} for line in lines]
    return sorted(rows, key=lambda row: row["rank"])


def name_of(way):
    return f"{way[0] or 'alone'}-{way[1]}x{way[2]}"
