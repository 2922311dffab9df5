"""Rank 0 prints who sent each message. The argument is the rank that is the slower."""

import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
if world.rank:
    time.sleep(0.02 * (world.rank == int(sys.argv[1])))
    for _ in range(3):
        world.send(world.rank, 0)
else:
    polls = 0
    while not world.iprobe():
        polls += 1
    print(polls, [world.recv() for _ in range(3)])
    requests = [world.irecv() for _ in range(3)]
    print([MPI.Request.waitany(requests) for _ in range(3)])
