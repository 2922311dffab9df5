/* Messages and requests that are left at the end, and ones that are cleared in unusual ways. */
#include "ranks.h"

PROGRAM(never_received)
{
    if (rank == 0)
        SEND(1, 5); /* @unreceived_message */
}

PROGRAM(one_receive_too_few)
{
    for (int i = 0; rank == 0 && i < 4; i++)
        SEND(1, 0); /* @unreceived_message */
    for (int i = 0; rank == 1 && i < 3; i++)
        RECV(0, 0);
}

PROGRAM(probed_and_left)
{
    if (rank == 0)
        SEND(1, 0); /* @unreceived_message */
    else
        MPI_Probe(0, 0, WORLD, IGNORE);
}

PROGRAM(left_on_a_freed_communicator)
{
    MPI_Comm other = duplicate();
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 0, other); /* @unreceived_message */
    MPI_Barrier(WORLD);
    MPI_Comm_free(&other);
}

PROGRAM(left_past_the_trace_limit) /* PARLENS_TRACE_LIMIT=64K */
{
    for (int i = 0; i < 30000; i++)
        MPI_Sendrecv_replace(in, 1 + i % 7, MPI_INT, rank, i, rank, i, WORLD, IGNORE);
    if (rank == 0)
        SEND(1, 5); /* @unreceived_message */
}

PROGRAM(send_is_never_awaited) /* mpich */
{
    ISEND(next, 0, 0); /* @leaked_request */
    RECV(next, 0);
}

PROGRAM(receive_is_never_matched)
{
    IRECV(next, 0, 0); /* @leaked_request */
}

PROGRAM(handle_is_overwritten)
{
    ISEND(next, 0, 0); /* @leaked_request */
    IRECV(next, 0, 0);
    WAIT(0);
}

PROGRAM(waitany_in_place_of_waitall)
{
    for (int i = 0; i < 2; i++)
        IRECV(next, i, i); /* @leaked_request */
    SEND(next, 0);
    MPI_Waitany(2, requests, &flag, IGNORE);
}

PROGRAM(cancelled_receive) /* mpich */
{
    IRECV(ANY, 0, 0);
    MPI_Cancel(&requests[0]);
    WAIT(0);
}

PROGRAM(freed_send)
{
    ISEND(next, 0, 0);
    MPI_Request_free(&requests[0]);
    RECV(next, 0);
    MPI_Barrier(WORLD);
}

PROGRAM(cancelled_and_freed_receive)
{
    IRECV(next, 0, 0);
    MPI_Cancel(&requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Barrier(WORLD);
    MPI_Sendrecv_replace(in, 1, MPI_INT, next, 0, next, 0, WORLD, IGNORE);
}

PROGRAM(completed_by_tests) /* mpich */
{
    IRECV(next, 0, 0);
    ISEND(next, 0, 1);
    ISEND(MPI_PROC_NULL, 0, 2);
    for (int count = 0, done[3]; count != MPI_UNDEFINED; usleep(100))
        MPI_Testsome(3, requests, &count, done, statuses);
}

PROGRAM(idle_persistent_requests)
{
    MPI_Recv_init(in, 1, MPI_INT, next, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_INT, next, 0, WORLD, &requests[1]);
    MPI_Send_init(out, 1, MPI_INT, next, 1, WORLD, &requests[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        WAITALL(3);
    }
}
