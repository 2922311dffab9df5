/* Programs that end only because the library buffers, and ones that would end anyway. */
#include "ranks.h"

PROGRAM(both_send_first) /* mpich */
{
    SEND(next, 0); /* @possible_deadlock */
    RECV(next, 0);
}

PROGRAM(ring_sends_first) /* ranks=4 */
{
    for (int step = 0; step < 20; step++) {
        SEND(next, step); /* @possible_deadlock */
        RECV(previous, step);
    }
}

PROGRAM(tags_in_two_orders)
{
    if (rank == 0) {
        SEND(1, 1); /* @possible_deadlock */
        SEND(1, 2);
    } else {
        RECV(0, 2); /* @possible_deadlock */
        RECV(0, 1);
    }
}

PROGRAM(send_crosses_a_barrier)
{
    if (rank == 0)
        SEND(1, 0);     /* @possible_deadlock */
    MPI_Barrier(WORLD); /* @possible_deadlock */
    if (rank == 1)
        RECV(0, 0);
}

PROGRAM(send_is_awaited_before_the_receive) /* mpich */
{
    ISEND(next, 0, 0);
    WAIT(0); /* @possible_deadlock */
    RECV(next, 0);
}

PROGRAM(root_leaves_its_broadcast_early)
{
    if (rank == 1)
        RECV(0, 0);                      /* @possible_deadlock */
    MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* @possible_deadlock */
    if (rank == 0)
        SEND(1, 0);
}

PROGRAM(sends_to_itself)
{
    SEND(rank, 0); /* @possible_deadlock */
    RECV(rank, 0);
}

PROGRAM(even_ranks_send_first) /* ranks=4 */
{
    if (rank % 2 == 0)
        SEND(next, 0);
    RECV(previous, 0);
    if (rank % 2 == 1)
        SEND(next, 0);
}

PROGRAM(receive_is_posted_first) /* mpich */
{
    IRECV(next, 0, 0);
    SEND(next, 0);
    WAIT(0);
}

PROGRAM(ring_of_sendrecv) /* ranks=3 */
{
    MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, WORLD, IGNORE);
}

PROGRAM(buffered_sends) /* mpich */
{
    static char room[1024];
    void *address;
    MPI_Buffer_attach(room, sizeof room);
    MPI_Bsend(out, 1, MPI_INT, next, 0, WORLD);
    RECV(next, 0);
    MPI_Buffer_detach(&address, &flag);
}

PROGRAM(open_chain_sends_first) /* ranks=3 */
{
    SEND(next ? next : MPI_PROC_NULL, 0);
    RECV(rank ? previous : MPI_PROC_NULL, 0);
}

PROGRAM(send_is_tested_once_before_the_receive)
{
    ISEND(next, 0, 0);
    MPI_Test(&requests[0], &flag, IGNORE);
    RECV(next, 0);
    WAIT(0);
}
