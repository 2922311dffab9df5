"""Seeded inputs for the applications in examples/flow. The system tests use them too."""

import random
from pathlib import Path

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def write_proteins(directory: Path, count: int, query_length: int) -> list[Path]:
    """A query, and a library in which every hundredth protein holds a part of it."""
    chance = random.Random(1)
    query = "".join(chance.choices(AMINO_ACIDS, k=query_length))
    records = []
    for number in range(count):
        letters = "".join(chance.choices(AMINO_ACIDS, k=chance.randint(50, 750)))
        if number % 100 == 0:
            letters += query[: chance.randint(10, query_length)]
        lines = (letters[start : start + 60] for start in range(0, len(letters), 60))
        records.append(f">protein {number}\n" + "\n".join(lines) + "\n")
    paths = [directory / "query.fasta", directory / "library.fasta"]
    paths[0].write_text(f">query\n{query}\n")
    paths[1].write_text("".join(records))
    return paths


def write_image(directory: Path, width: int, height: int) -> Path:
    path = directory / "image.pgm"
    pixels = random.Random(1).randbytes(width * height)
    path.write_bytes(b"P5\n# noise\n%d %d\n255\n" % (width, height) + pixels)
    return path


def write_laplacian(directory: Path, side: int) -> Path:
    """That of five points on a square grid, as its lower triangle."""
    entries = []
    for row in range(1, side * side + 1):
        entries.append(f"{row} {row} 4")
        if (row - 1) % side:
            entries.append(f"{row} {row - 1} -1")
        if row > side:
            entries.append(f"{row} {row - side} -1")
    head = f"%%MatrixMarket matrix coordinate real symmetric\n{side**2} {side**2} {len(entries)}\n"
    path = directory / "matrix.mtx"
    path.write_text(head + "\n".join(entries) + "\n")
    return path
