"""Variables by name, and arrays of all ranks."""

import numpy
import pytest
from harness import ROOT, launch
from steering import build_with_library, steered

C_VALUES = {
    "grid.cells[3]": 13,
    "grid.cells[2:7:2]": [12, 14, 16],
    "grid.cells[limit - 2 * 3]": 11,
    "grid.name": "coarse",
    "grid.bytes": [1, 2, 3, 4],
    "matrix": [[1, 2, 3], [4, 5, 6]],
    "matrix[:, 1]": [2, 5],
    "matrix[1]": [4, 5, 6],
    "particles[0].next->next.x[2]": 9,
    "(*particles[0].next).mass": 1.5,
    "particles[1:].mass": [1.5, 2.5],
    "particles.x[1]": [2, 5, 8],
    "particles[0].spin": -2,
    "particles[2]": {"x": [7, 8, 9], "mass": 2.5, "charged": 1, "spin": 0, "next": "0x0"},
    "title": 'a "title"',
    "verbose": True,
    "tiny": 200,
    "wide": 1.25,
    "wave": [1, 2],
    "heap[2:5]": [2, 3, 4],
    "*heap": 0,
    "own": 5,
    "colour": 1,
    "shadowed": 2,
    "calls": 1,
    "outer": 2.5,
    "main::outer": 2.5,
    "answer": 41,
}

C_REFUSALS = {
    "get('gird')": "no variable 'gird' here; did you mean 'grid'?",
    "get('grid.cell')": "has no member 'cell'; did you mean 'cells'?",
    "get('grid.cells[8]')": "index 8 is outside 0 to 7",
    "get('grid.cells[-1]')": "index -1 is outside 0 to 7",
    "get('matrix[0][0][0]')": "too many subscripts",
    "get('grid.cells[')": "expected a name at its end",
    "set('heap[9]', 1)": "index 9 is outside 0 to 8",
    "get('heap[2:]')": "give the end of the range",
    "get('nothing[0]')": "null pointer",
    "set('wild[0]', 1)": "memory that the program does not have",
    "set('title[0]', 65)": "cannot be written",
    "set('limit', 1)": "is a constant",
    "set('answer', 1)": "read-only",
    "set('tiny', 256)": "unsigned integer of 8 bits, and cannot hold 256",
    "set('grid.cells[0]', 1.5)": "cannot hold 1.5",
    "set('matrix', {1, 2})": "has 2 x 3 elements",
    "set('grid.name', 'longer than twelve')": "11 characters at most",
    "set('heap', 0)": "it is a pointer",
    "get('tiny', 1)": "there is no rank 1",
}


def paused(directory, program):
    return steered(directory, [program], "--pause")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_variables_of_c(tmp_path, compiler, level):
    program = build_with_library("steering/variables.c", None, level, compiler=compiler)
    with paused(tmp_path, program) as job:
        assert dict(zip(C_VALUES, job.get(*C_VALUES))) == C_VALUES
        tries = ", ".join(f"(select(2, pcall(function() {each} end)))" for each in C_REFUSALS)
        for said, expected in zip(job.value(f"{{{tries}}}"), C_REFUSALS.values(), strict=True):
            assert expected in said
        if level == "-O0":
            assert job.get("main::table") == [[[0, 1, 2], [3, 4, 5]]]
            # clang does not give the length behind a pointer to a variable-length array.
            assert compiler == "clang" or job.get("table[1]") == [[3, 4, 5]]
        else:
            assert "unused is optimised away" in job.refusal("get('unused')")
        job.do(
            "set('shadowed', 102) set('outer', -1) set('dial', 8) set('grid.cells[2:4]', {5, 6})"
            "set('grid.name', 'fine') set('particles.mass', 9) set('matrix[1]', 0) set('wide', 0.5)"
            "set('own', 6)"
        )
        assert job.run_out().stdout == "124 -1 8 6 fine 9 0 0.5 6\n"


def test_a_variable_in_a_register_is_read_and_written(tmp_path):
    with paused(tmp_path, build_with_library("steering/variables.c")) as job:
        assert job.value("{get('step'), get('sum')}", "step()") == [1, 7]
        job.do("set('sum', 1000)")
        assert job.run_out().stdout.startswith("1017 ")


def test_without_debug_information_registered_variables_remain(tmp_path):
    with paused(tmp_path, build_with_library("steering/variables.c", None, "-g0")) as job:
        assert "build it with -g" in job.refusal("get('grid')")
        assert job.value("variables()") == ["answer", "dial"]
        job.do("set('dial', get('answer'))")
        assert job.run_out().stdout.startswith("24 2.5 41 ")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_variables_of_cpp(tmp_path, compiler):
    values = {
        "id": 7,
        "by": 2,
        "this->weights": [0.5, 1.5, 2.5],
        "mesh.weights[1:]": [1.5, 2.5],
        "rows": [[1, 2], [3, 4, 5]],
        "rows[1][2]": 5,
        "empty": [],
        "pairs[:, 1]": [2, 4],
        "corner": [1, 2],
        "name": "a name too long to lie in the string",
        "owned->id": 7,
        "*shared": 4,
        "Mesh::count": 3,
        "physics::gravity": 9.81,
    }
    flags = ["-O0"] + ["-fstandalone-debug"] * (compiler == "clang++")
    program = build_with_library("steering/variables.cpp", None, *flags, compiler=compiler)
    with paused(tmp_path, program) as job:
        assert dict(zip(values, job.get(*values))) == values
        assert "is ambiguous; say " in job.refusal("get('gravity')")
        assert "index 3 is outside 0 to 2" in job.refusal("set('weights[3]', 0)")
        assert "its present length" in job.refusal("set('name', 'short')")
        job.do("set('id', 10) set('weights[1]', 6) set('physics::gravity', 1.6)")
        assert job.run_out().stdout == "12 6 1.6\n"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_variables_of_fortran(tmp_path, level):
    values = {
        "A(-1, 3)": -7,
        "fields::a(0:1, 2)": [2, 12],
        "stripe": [1, 3],
        "zones(2)%depth(2)": 8,
        "zones%id": [4, 4],
        "zones(1)": {"id": 4, "depth": "(is not allocated)"},
        "chosen%depth": [7, 8],
        "lone": 9,
        "label": "ocean",
        "wet": True,
        "z": [1, -1],
        "tide": 1.5,
        "moon(2)": 3,
        "wheel": [[1, 3, 5], [2, 4, 6]],
    }
    if level == "-O0":
        values |= {"part": [[12, 13], [22, 23]], "fixed(n)": 7}
    with paused(tmp_path, build_with_library("steering/variables.f90", None, level)) as job:
        assert dict(zip(values, job.get(*values))) == values
        assert "never is not allocated" in job.refusal("get('never')")
        assert "loose is not associated" in job.refusal("get('loose')")
        assert "index -2 is outside -1 to 2" in job.refusal("get('a(-2, 1)')")
        job.do("set('a(1,2)', 1) set('tide', 4) set('label', 'sea') set('wet', false)")
        job.do("set('wheel(2,2)', 40)")
        assert job.run_out().stdout == "8.0 4.0 sea F 40\n"


def test_every_layout(tmp_path):
    def digits(*shape):
        return sum(10**power * index for power, index in enumerate(numpy.indices(shape)[::-1]))

    program = build_with_library("steering/layouts.c", "openmpi")
    with steered(tmp_path, launch("openmpi", 4, program), "--pause") as job:
        job.do(
            "distribute('bricks', {{size = 3}, {size = 5, ranks = 2, halo = 2},"
            "  {size = 4, layout = 'block', halo = 1}})"
            "distribute('rows', {{size = 9, first = 'first_row', count = 'row_count'}, {size = 3}})"
            "distribute('counted', {variable = 'rows',"
            "  {size = 9, counts = {4, 0, 3, 2}}, {size = 3}})"
        )
        arrays = {
            "cyclic": digits(10),
            "tiles": digits(7, 9),
            "bricks": digits(3, 5, 4),
            "rows": digits(9, 3),
            "counted": digits(9, 3),
            "tiles[1::2, 2:8:3]": digits(7, 9)[1::2, 2:8:3],
            "bricks[:, 3, 1:]": digits(3, 5, 4)[:, 3, 1:],
            "bricks[2][4][3]": numpy.array(243),
        }
        assert job.get(*arrays) == [each.tolist() for each in arrays.values()]
        assert job.value("owners('cyclic')") == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]
        assert job.value("owners('tiles[1:4, 2:7]')") == [[0, 1, 1, 1, 0]] + 2 * [[2, 3, 3, 3, 2]]
        assert job.value("picture('bricks', {1, 1, 2}, 'max')") == [[[241, 243]]]
        stats = job.value("stats('tiles[:, 3:6]')")
        assert (stats["max"], stats["max_at"], stats["max_rank"]) == (65, [6, 5], 3)
        job.do("set('tiles[1:3, 2:4]', {{-1, -2}, {-3, -4}}) set('cyclic[5:]', 0)")
        assert job.get("tiles[2, 1:5]", "cyclic[3:7]") == [[21, -3, -4, 24], [3, 4, 0, 0]]
        assert job.value("get('cyclic', 1)") == [1, 0, 0]

        for layout, problem in {
            "{size = 13, layout = 'cyclic'}": "it needs 4 elements where cyclic has 3",
            "{size = 10, ranks = 3}": "shared among 3 rank(s), but the job has 4",
            "{size = 10, first = 0, count = 2}": "the ranks own 8 of its 10 elements",
            "{size = 10, hallo = 1}": "an axis has no 'hallo'",
        }.items():
            assert problem in job.refusal(f"distribute('cyclic', {{{layout}}})")
        assert job.get("cyclic[4]") == [4]
        job.run_out()


def test_a_statement_of_fortran_is_named_by_its_first_line(tmp_path):
    source = ROOT / "examples" / "slab.f90"
    lines = source.read_text().splitlines()
    first = next(number for number, text in enumerate(lines, 1) if "call MPI_Sendrecv" in text)
    command = launch("openmpi", 1, build_with_library(source, "openmpi"), 8, 5)
    with steered(tmp_path, command, "--pause", "--point", f"slab.f90:{first}") as job:
        assert job.value("get('step')", "step(4)") == 3
        job.run_out()
