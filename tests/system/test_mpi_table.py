"""The table of MPI calls agrees with each installed mpi.h, and with what the recorder exports."""

import functools
import re
import subprocess
from fnmatch import fnmatchcase

from harness import RECORDER, each_mpi, execute, finish, start
from one_sided import call_table, exported_by

CALLS, LOCAL = call_table("mpi")
WRAPPED = {call.name for call in CALLS}
INTERCEPTED_IN_LIBC = """_Fork __sysv_signal clock_nanosleep dlclose nanosleep sigaction signal
    sigaltstack sigprocmask sleep usleep"""
FOR_RUNTIMES_TO_CALL = """gasp_control gasp_create_event gasp_event_notify gasp_event_notifyVA
    gasp_init ompt_start_tool parlens_upc_describe"""
PREFIXES = {
    "libc.so.6": ("pthread_", "thrd_"),
    "libgomp.so.1": ("GOMP_", "omp_"),
    "libomp.so.5": ("__kmpc_",),
}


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


ON_FILES = re.compile(
    r"(__|_IO_|__isoc\d\d_)?(p?(read|write)v?|open(at)?|creat|close(dir|from|_range)?|dup[23]"
    r"|f(data)?sync|ftruncate|(posix_)?fallocate|f(re)?open|[fp]close|fflush|fread|fwrite|f?(get|put)[cs]"
    r"|(put|get)char|ungetc|getline|getdelim|v?[fd]?printf|v?f?scanf|sendfile|splice"
    r"|copy_file_range)(64)?(v?2|_2)?(_unlocked)?(_chk)?"
)


def test_the_recorder_exports_only_what_it_intercepts():
    exported = exported_by(RECORDER)
    for library, prefixes in PREFIXES.items():
        theirs = exported_by(execute(["gcc", f"-print-file-name={library}"]).stdout.strip())
        exported -= {name for name in theirs if name.startswith(prefixes)}
    stubs = {prefix + name for name in WRAPPED for prefix in ("MPI_", "PMPI_")}
    stubs |= {call.name for call in call_table("shmem")[0]}
    # The calls on files are too many to list here, but each must be one of libc's.
    in_libc = exported_by(execute(["gcc", "-print-file-name=libc.so.6"]).stdout.strip())
    exported -= {name for name in in_libc if ON_FILES.fullmatch(name)}
    # GNU ld exports this one from a library that refers to the end of its own code.
    exported.discard("__etext")
    exported -= {"OMP_3.0", "VERSION"}  # the versions of OpenMP's locks
    assert exported == stubs | {
        *INTERCEPTED_IN_LIBC.split(),
        *FOR_RUNTIMES_TO_CALL.split(),
        "__gmon_start__",
        "parlens_tool_advise",
        "parlens_tool_annotate",
        "parlens_tool_declare",
        "parlens_tool_flow",
        "parlens_tool_point",
    }
