"""Two ranks send a buffer, an object and a sum through mpi4py."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers = array("d", [1.5 * (1 - world.rank)] * 10)
if world.rank == 0:
    world.Send(numbers, 1)
    assert world.recv(source=1) == "thanks"
else:
    world.Recv(numbers, 0)
    world.send("thanks", 0)
world.Allreduce(MPI.IN_PLACE, numbers)
assert numbers[9] == 3
