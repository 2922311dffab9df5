"""The table of MPI calls agrees with each installed mpi.h, and with what the recorder exports."""

import functools
import re
import subprocess
import sys
from fnmatch import fnmatchcase

from harness import RECORDER, ROOT, each_mpi, execute, finish, start

ADAPTER = ROOT / "src" / "adapters" / "mpi"
sys.path.insert(0, str(ADAPTER))
import generate  # noqa: E402

CALLS, LOCAL = generate.read_table(ADAPTER / "calls.txt")
WRAPPED = {call.name for call in CALLS}
INTERCEPTED_IN_LIBC = """_Fork __sysv_signal clock_nanosleep dlclose nanosleep pthread_create
    pthread_sigmask sigaction signal sigprocmask sleep usleep"""


@functools.cache
def declarations(mpi):
    """The parameters of each function, by its name without the prefix."""
    compiler = start([f"mpicc.{mpi}", "-E", "-P", "-xc", "/dev/stdin"], stdin=subprocess.PIPE)
    header = finish(compiler, "#include <mpi.h>\n").stdout
    header = re.sub(r"\btypedef\b[^;]*;", "", header)
    found = re.findall(r"\bP?MPI_(\w+)\s*\(([^()]*)\)", header)
    assert len(found) > 400
    return {name: [] if text == "void" else text.split(",") for name, text in found}


def plain_type(declaration):
    """A parameter's type without const and spaces, and with an array as a pointer."""
    declaration, arrays = re.subn(r"\[\w*\]|\*", " ", declaration)
    return declaration.replace("const ", " ").split()[0] + "*" * arrays


def is_local(name):
    return any(fnmatchcase(name, pattern) for pattern in LOCAL)


@each_mpi
def test_every_declared_call_is_wrapped_or_local(mpi):
    # The capitals are the predefined callbacks, such as MPI_DUP_FN.
    left = [name for name in declarations(mpi) if name not in WRAPPED and not name.isupper()]
    assert [name for name in left if not is_local(name)] == []


def test_no_call_is_listed_twice():
    assert len(WRAPPED) == len(CALLS)
    assert [name for name in WRAPPED if is_local(name)] == []


@each_mpi
def test_parameters_agree_with_the_header(mpi):
    declared = declarations(mpi)
    checked = [call for call in CALLS if call.name in declared]
    assert len(checked) > 150
    for call in checked:
        types = [plain_type(each) for each in declared[call.name]]
        assert len(types) == len(call.parameters), call.name
        for role, found in zip(call.parameters, types):
            if role == "_":
                assert found not in ("float", "double", "MPI_Status"), call.name
            else:
                assert found == plain_type(call.c_type(role)), (call.name, role)


def test_the_recorder_needs_only_libc():
    dynamic = execute(["readelf", "--dynamic", RECORDER]).stdout
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"]


def test_the_recorder_exports_only_what_it_intercepts():
    symbols = execute(["nm", "--dynamic", "--extern-only", "--defined-only", RECORDER]).stdout
    stubs = {prefix + name for name in WRAPPED for prefix in ("MPI_", "PMPI_")}
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported == stubs | set(INTERCEPTED_IN_LIBC.split())
