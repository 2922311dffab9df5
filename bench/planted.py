"""The programs with a planted fault: what each should show, and how it is built and started."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

ROOT = Path(__file__).resolve().parents[1]
DIRECTORY = ROOT / "tests" / "programs" / "planted"
UPC = ROOT / "tests" / "programs" / "upc"
UPC_SHIM = ROOT / "src" / "adapters" / "gasp" / "parlens_upc.upc"
FLAGS = ("-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls")

OPEN_MPI = ("mpirun.openmpi", "-n", "2", "--bind-to", "core")
MPICH = ("mpirun.mpich", "-n", "2", "-bind-to", "core")
# With the rdma component, Debian's OpenSHMEM programs crash at their exit.
OSHRUN = ("oshrun", "--mca", "osc", "^rdma", "-n", "2", "--bind-to", "core")
CROWDED = ("env", "OMP_WAIT_POLICY=passive", "mpirun.openmpi", "-n", "2", "--bind-to", "none")
UPC_CC = ("gcc", f"-I{UPC}", f"{UPC}/runtime.c", "-xc", str(UPC_SHIM))
BOUND = ("env", "OMP_PROC_BIND=true")

# By folder or file: the compilers with their flags, and the words that start the program.
WAYS: dict[str, list[tuple[tuple[str, ...], tuple[str, ...]]]] = {
    "planted": [(("mpicc.openmpi",), OPEN_MPI)],
    "shmem": [(("oshcc",), OSHRUN)],
    "windows": [(("mpicc.openmpi",), OPEN_MPI), (("mpicc.mpich",), MPICH)],
    "coarrays": [(("caf.openmpi", "-fno-inline"), OPEN_MPI)],
    "openmp": [(("gcc", "-fopenmp"), BOUND), (("clang", "-fopenmp"), BOUND)],
    "pthreads": [(("gcc", "-pthread"), ())],
    "upc": [(UPC_CC, ())],
    "mpi_openmp": [(("mpicc.openmpi", "-fopenmp"), CROWDED)],
    "mpi_shmem": [(("oshcc",), OSHRUN)],
}


@dataclass(frozen=True)
class Planted:
    source: Path
    compiler: tuple[str, ...]
    launcher: tuple[str, ...]

    @property
    def model(self) -> str:
        return "mpi" if self.source.parent == DIRECTORY else self.source.parent.name

    @property
    def name(self) -> str:
        has_twin = len(WAYS.get(self.model, [])) > 1
        return f"{self.model}/{self.source.stem}" + f" ({self.compiler[0]})" * has_twin

    @property
    def fault(self) -> tuple[str, Optional[str], Optional[int]]:
        """The why, function and line of the finding that it should get."""
        for number, line in enumerate(self.source.read_text().splitlines(), 1):
            if mark := re.search(r"(next line: )?@fault (\w+) (\S+)", line):
                place = (None, None) if mark[3] == "-" else (mark[3], number + bool(mark[1]))
                return mark[2], place[0], place[1]
        raise ValueError(f"{self.source} has no fault marked")

    def waits(self, steps: int) -> dict[str, float]:
        """Seconds by pattern, where they follow from the program's constants."""
        marks = re.findall(r"@wait (\w+) (\d+)", self.source.read_text())
        return {pattern: steps * int(milliseconds) / 1e3 for pattern, milliseconds in marks}


PROGRAMS = [
    Planted(source, compiler, launcher)
    for source in sorted([*DIRECTORY.rglob("*.c"), *DIRECTORY.rglob("*.f90")])
    if "@fault" in source.read_text()
    for compiler, launcher in WAYS.get(source.stem) or WAYS[source.parent.name]
]
