#!/usr/bin/env python3
"""Writes the OpenSHMEM wrappers that calls.txt describes: generate.py TABLE OUTPUT"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

# The C type of each role, and the field of struct pl_shmem_args that it fills.
ROLES: dict[str, tuple[str, str]] = {
    "_": ("uintptr_t", ""),
    "value": ("VALUE", ""),
    "remote": ("uintptr_t", "remote"),
    "count": ("size_t", "count"),
    "few": ("int", "count"),
    "size": ("size_t", "size"),
    "pe": ("int", "pe"),
    "first": ("int", "first"),
    "stride": ("int", "log_stride"),
    "members": ("int", "members"),
}

C_TYPES = {
    "schar": "signed char",
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "uint": "unsigned int",
    "ulong": "unsigned long",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
    "longdouble": "long double",
    "size": "size_t",
    "ptrdiff": "ptrdiff_t",
    "complexf": "float _Complex",
    "complexd": "double _Complex",
}

ARGUMENT_REGISTERS = 6

EXTENDED_TYPES = ("int16", "int32", "int64", "uint32", "uint64")


@dataclass(frozen=True)
class Call:
    name: str
    element: str
    kind: str
    action: str
    variant: str
    result: str
    parameters: tuple[str, ...]

    @property
    def value_type(self) -> str:
        fixed_width = self.element[-1:].isdigit()
        return C_TYPES.get(self.element, self.element + "_t" * fixed_width)

    @property
    def element_size(self) -> str:
        if self.element.isdigit():
            return str(int(self.element) // 8)
        return f"sizeof({self.value_type})" if self.element else "1"

    def c_type(self, role: str) -> str:
        return ROLES[role][0].replace("VALUE", self.value_type)


def expand(row: Call, elements: list[str], forms: str) -> Iterator[Call]:
    """Every call that a row stands for."""
    if row.name.startswith("/"):
        yield replace(row, name=row.name[1:])
        return
    for element in elements:
        calls = [replace(row, name=row.name.replace("*", element), element=element)]
        if "n" in forms:
            calls.append(replace(calls[0], name=calls[0].name + "_nbi", variant="DEFERRED"))
        for call in calls:
            yield replace(call, name="shmem_" + call.name)
            if "c" in forms:
                parameters = ("_", *call.parameters)
                yield replace(call, name="shmem_ctx_" + call.name, parameters=parameters)
    for element in EXTENDED_TYPES if "x" in forms else ():
        yield replace(row, name="shmemx_" + row.name.replace("*", element), element=element)


def read_table(path: Path) -> tuple[list[Call], list[str]]:
    """The wrapped calls, and the patterns of the local ones."""
    calls: list[Call] = []
    local: list[str] = []
    sets = {"-": [""]}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.partition("#")[0].split()
        if words[:1] == ["local"]:
            local += words[1:]
        elif words[:1] == ["types"]:
            sets[words[1]] = [each for word in words[2:] for each in sets.get(word, [word])]
        elif words:
            if len(words) < 6 or words[1] not in sets or not set(words[6:]) <= set(ROLES):
                sys.exit(f"{path}:{number}: expected six words, with known types, and known roles")
            action, _, variant = words[3].partition(":")
            row = Call(words[0], "", words[2], action, variant or "PLAIN", words[5], (*words[6:],))
            calls += expand(row, sets[words[1]], words[4])
    return calls, local


def widened(call: Call) -> Call:
    """A plain name, such as shmem_free, may be another library's, with another signature. So its
    wrapper passes on all that registers can hold."""
    if call.element or call.name.startswith("shmem_ctx_"):
        return call
    spare = ("_",) * (ARGUMENT_REGISTERS - len(call.parameters))
    return replace(call, result="word", parameters=call.parameters + spare)


def write_wrapper(call: Call) -> str:
    roles = list(enumerate(call.parameters))
    types = [call.c_type(role if role == "value" else "_") for role in call.parameters]
    signature = ", ".join(f"{each} p{place}" for place, each in enumerate(types)) or "void"
    fields = {"size": call.element_size, "count": "0" if call.action == "allocate" else "1"}
    for place, role in roles:
        if ROLES[role][1]:
            fields[ROLES[role][1]] = f"{'(size_t)' * (role == 'few')}({call.c_type(role)})p{place}"
    filled = ", ".join(f".{field} = {value}" for field, value in fields.items())
    result = {"void": "void", "word": "uintptr_t", "value": call.value_type}[call.result]
    passed = ", ".join(f"p{place}" for place, _ in roles)
    return f"""
PL_EXPORT {result} {call.name}({signature});
PL_EXPORT {result} {call.name}({signature})
{{
    static struct pl_shmem_function function = {{
        {{"{call.name}", PL_KIND_{call.kind.upper()}}}, PL_SHMEM_{call.variant}}};
    struct pl_shmem_call call;
    const struct pl_shmem_args args = {{{filled}}};
    {result} (*real)({signature}) = pl_shmem_real(&function);
    bool is_recorded = pl_shmem_{call.action}(&call, &function, PL_FRAME, &args);
    {"" if call.result == "void" else f"{result} result = "}real({passed});
    if (is_recorded)
        pl_shmem_end(&call, {"result" if call.result == "word" else "0"});
    return{"" if call.result == "void" else " result"};
}}
"""


def main() -> None:
    table, output = map(Path, sys.argv[1:])
    calls, _ = read_table(table)
    output.parent.mkdir(parents=True, exist_ok=True)
    head = '/* Generated from calls.txt by generate.py. */\n#include "adapters/shmem/actions.h"\n'
    output.write_text(head + "".join(write_wrapper(widened(call)) for call in calls))


if __name__ == "__main__":
    main()
