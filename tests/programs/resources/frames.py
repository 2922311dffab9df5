"""Writes a file from each kind of frame."""

import importlib
import os
import sys
import threading
from pathlib import Path


def mark(name):
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, b"x")  # @write
    os.close(descriptor)


def inner():
    yield 1
    mark("generator")


def outer():
    yield from inner()


class Grid:
    def größe(self):
        mark("method")


if __name__ == "__main__":
    list(outer())
    Grid().größe()
    sorted(["callback"], key=lambda name: mark(name))
    importlib.import_module(Path(__file__).stem)
    thread = threading.Thread(target=mark, args=["thread"])
    thread.start()
    thread.join()
    if os.fork() == 0:
        mark("child")
        sys.exit()
    os.wait()
else:
    mark("import")
