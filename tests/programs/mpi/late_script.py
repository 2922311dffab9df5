"""Rank 1 computes for longer, and rank 0 waits for it on two lines of one function."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD


def compute(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:  # @compute
        pass


class Solver:
    def exchange(self):
        compute(0.03 * world.rank)
        world.Barrier()  # @barrier
        compute(0.01 * world.rank)
        return world.allreduce(1) if world.size == 1 else world.bcast("done", root=1)  # @bcast


for _ in range(10):
    Solver().exchange()
