#!/usr/bin/env python3
"""Writes the MPI stubs, names and wrappers that calls.txt describes: generate.py TABLE DIRECTORY"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

# The C type of each role, and the fields of struct pl_mpi_args that it fills. COUNT is int, or
# MPI_Count in a large-count call.
ROLES: dict[str, tuple[str, tuple[str, ...]]] = {
    "type_at": ("MPI_Datatype *", ("type_at",)),
    "sbuf": ("const void *", ("sent.buffer",)),
    "scount": ("COUNT", ("sent.count",)),
    "scounts": ("const COUNT *", ("sent.counts",)),
    "stype": ("MPI_Datatype", ("sent.type",)),
    "stypes": ("const MPI_Datatype *", ("sent.types",)),
    "dest": ("int", ("sent.rank",)),
    "stag": ("int", ("sent.tag",)),
    "rbuf": ("const void *", ("received.buffer",)),
    "rcount": ("COUNT", ("received.count",)),
    "rcounts": ("const COUNT *", ("received.counts",)),
    "rtype": ("MPI_Datatype", ("received.type",)),
    "rtypes": ("const MPI_Datatype *", ("received.types",)),
    "source": ("int", ("received.rank",)),
    "rtag": ("int", ("received.tag",)),
    "count": ("COUNT", ("sent.count", "received.count")),
    "type": ("MPI_Datatype", ("sent.type", "received.type")),
    "root": ("int", ("root",)),
    "comm": ("MPI_Comm", ("comm",)),
    "new_comm": ("MPI_Comm *", ("new_comm",)),
    "file": ("MPI_File", ("file",)),
    "path": ("const char *", ("path",)),
    "file_at": ("MPI_File *", ("file_at",)),
    "window": ("MPI_Win", ("window",)),
    "window_at": ("MPI_Win *", ("window_at",)),
    "group": ("MPI_Group", ("group",)),
    "op": ("MPI_Op", ("op",)),
    "lock": ("int", ("lock_type",)),
    "n": ("int", ("request_count",)),
    "request": ("MPI_Request *", ("requests",)),
    "status": ("MPI_Status *", ("statuses",)),
    "message": ("MPI_Message *", ("message",)),
    "flag": ("int *", ("flag",)),
    "index": ("int *", ("indices",)),
    "done": ("int *", ("done_count",)),
}

# The actions of the calls that a replay checks, and of those among them that do not wait.
STEPS = {"send", "receive", "exchange", "probe", "wait", "collective", "finalize"}
POLLS = {"test", "poll", "test_epoch"}

HEADER = "/* Generated from calls.txt by generate.py. */\n"


@dataclass(frozen=True)
class Call:
    name: str
    kind: str
    action: str
    variant: str
    parameters: tuple[str, ...]
    form: str = "BLOCKING"
    large: bool = False

    @property
    def traits(self) -> list[str]:
        polls = self.action in POLLS or self.variant == "POLL"
        conditions = {
            "PL_STEP": polls or self.action in STEPS,
            "PL_CHOOSES": self.variant in ("ANY", "SOME"),
            "PL_POLLS": polls,
        }
        return [trait for trait, holds in conditions.items() if holds]

    @property
    def is_frequent(self) -> bool:
        """These get a copy of their action. The rest share one, to keep the library small."""
        return not self.large and self.form != "PERSISTENT" and self.action != "timed"

    def c_type(self, role: str) -> str:
        # Every MPI parameter is an integer or a pointer, and is passed as one word.
        pattern = "uintptr_t" if role == "_" else ROLES[role][0]
        return pattern.replace("COUNT", "MPI_Count" if self.large else "int")


def with_forms(call: Call, forms: str) -> Iterator[Call]:
    """The row's call, and the further ones that its letters stand for."""
    started = tuple(role for role in call.parameters if role != "status")
    calls = [call]
    if "i" in forms:
        name = "I" + call.name[0].lower() + call.name[1:]
        calls.append(replace(call, name=name, form="NONBLOCKING", parameters=(*started, "request")))
    if "p" in forms or "P" in forms:
        parameters = (*started, "_", "request") if "P" in forms else (*started, "request")
        name = call.name + "_init"
        calls.append(
            replace(call, name=name, kind="setup", form="PERSISTENT", parameters=parameters)
        )
    yield from calls
    if "c" in forms:
        yield from (replace(each, name=each.name + "_c", large=True) for each in calls)


def read_table(path: Path) -> tuple[list[Call], list[str]]:
    """The wrapped calls, and the patterns of the local ones."""
    calls: list[Call] = []
    local: list[str] = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.partition("#")[0].split()
        if words[:1] == ["local"]:
            local += words[1:]
        elif words:
            if len(words) < 4 or not set(words[4:]) <= {"_", *ROLES}:
                sys.exit(f"{path}:{number}: expected a name, kind, action, forms and known roles")
            action, _, variant = words[2].partition(":")
            call = Call(words[0], words[1], action, variant or "PLAIN", tuple(words[4:]))
            calls += with_forms(call, words[3])
    return calls, local


def write_names(calls: list[Call]) -> str:
    rows = "".join(
        f"    X({call.name}, {call.kind.upper()}, {' | '.join(call.traits) or 0}) \\\n"
        for call in calls
    )
    return f"{HEADER}#pragma once\n#define PL_MPI_CALLS(X) \\\n{rows}\n"


def write_wrapper(call: Call) -> str:
    declared, filled, passed = [], [], []
    others = 0
    for place, role in enumerate(call.parameters):
        fields = (f"other[{others}]",) if role == "_" else ROLES[role][1]
        others += role == "_"
        declared.append(f"{call.c_type(role)} p{place}")
        filled += [f".{field} = p{place}" for field in fields]
        passed.append(f"({call.c_type(role)})args->{fields[0]}")
    filled.append(".frame = __builtin_frame_address(0)")
    filled.append(f".large_counts = {str(call.large).lower()}")
    signature = ", ".join(declared) or "void"
    arguments = f"struct pl_mpi_args args = {{{', '.join(filled)}}};"
    action = f"{'pl_mpi' if call.is_frequent else 'shared'}_{call.action}"
    text = f"""
static inline int invoke_{call.name}(const struct pl_mpi_args *args)
{{
    (void)args;
    return ((int (*)({signature}))pl_mpi_real[PL_MPI_CALL_{call.name}])({", ".join(passed)});
}}

static const struct pl_mpi_wrapper facts_{call.name} = {{
    &pl_mpi_call_types[PL_MPI_CALL_{call.name}], invoke_{call.name},
    PL_MPI_{call.variant}, PL_MPI_{call.form}}};

__attribute__((flatten)) static int wrap_{call.name}({signature})
{{
    {arguments}
    return {action}(&facts_{call.name}, &args);
}}
"""
    replaying = f"""
__attribute__((cold)) static int replay_{call.name}({signature})
{{
    {arguments}
    return pl_mpi_replay(shared_{call.action}, &facts_{call.name}, &args);
}}
"""
    return text + replaying if call.traits else text


def write_shared_action(action: str) -> str:
    return f"""
__attribute__((noinline)) static int shared_{action}(const struct pl_mpi_wrapper *wrapper,
                                                     struct pl_mpi_args *args)
{{
    return pl_mpi_{action}(wrapper, args);
}}
"""


def write_table(name: str, functions: list[str]) -> str:
    rows = "".join(f"    (pl_function){function},\n" for function in functions)
    return f"\nconst pl_function {name}[PL_MPI_CALL_COUNT] = {{\n{rows}}};\n"


def write_wrappers(calls: list[Call]) -> str:
    replaying = [f"{'replay' if call.traits else 'wrap'}_{call.name}" for call in calls]
    shared = sorted({call.action for call in calls if call.traits or not call.is_frequent})
    return (
        f'{HEADER}#include "adapters/mpi/actions.h"\n'
        + "".join(map(write_shared_action, shared))
        + "".join(map(write_wrapper, calls))
        + write_table("pl_mpi_wrappers", [f"wrap_{call.name}" for call in calls])
        + write_table("pl_mpi_replaying_wrappers", replaying)
    )


def main() -> None:
    table, directory = map(Path, sys.argv[1:])
    calls, _ = read_table(table)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "mpi_calls.h").write_text(write_names(calls))
    (directory / "mpi_wrappers.c").write_text(write_wrappers(calls))


if __name__ == "__main__":
    main()
