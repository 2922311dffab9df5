/* Messages that never come, and ones that only come late. */
#include "ranks.h"

#include <signal.h>

PROGRAM(both_receive_first) /* mpich */
{
    RECV(next, 0); /* @deadlock */
    SEND(next, 0);
}

PROGRAM(ring_with_a_bystander) /* ranks=4 */
{
    if (rank == 3)
        RECV(0, 0);
    RECV((rank + 1) % 3, 0); /* @deadlock */
}

PROGRAM(wrong_tag)
{
    if (rank == 0) {
        SEND(1, 7);
        RECV(1, 0); /* @deadlock */
    } else {
        RECV(0, 8); /* @deadlock */
    }
}

PROGRAM(tags_that_share_a_ledger_row)
{
    SEND(next, 1);
    RECV(next, 62); /* @deadlock */
}

PROGRAM(wrong_communicator)
{
    MPI_Comm other = duplicate();
    MPI_Send(out, 1, MPI_INT, next, 0, other);
    RECV(next, 0); /* @deadlock */
}

PROGRAM(one_wildcard_too_many) /* ranks=3 */
{
    if (rank == 0) {
        RECV(1, 0);
        RECV(2, 0);
        RECV(ANY, MPI_ANY_TAG); /* @deadlock */
    } else {
        SEND(0, 0);
        MPI_Finalize(); /* @deadlock */
    }
}

PROGRAM(probes_for_nothing)
{
    MPI_Message message;
    if (rank == 0)
        MPI_Probe(1, 0, WORLD, IGNORE); /* @deadlock */
    else
        MPI_Mprobe(ANY, 0, WORLD, &message, IGNORE); /* @deadlock */
}

PROGRAM(synchronous_sends)
{
    SSEND(next, 0); /* @deadlock */
    RECV(next, 0);
}

PROGRAM(large_sends) /* mpich */
{
    MPI_Send(out, LARGE, MPI_INT, next, 0, WORLD); /* @deadlock */
    MPI_Recv(in, LARGE, MPI_INT, next, 0, WORLD, IGNORE);
}

PROGRAM(shift_in_the_wrong_direction) /* ranks=3 */
{
    MPI_Sendrecv_replace(in, 1, MPI_INT, next, 0, next, 0, WORLD, IGNORE); /* @deadlock */
}

PROGRAM(waitall_lacks_one)
{
    IRECV(next, 0, 0);
    IRECV(next, 1, 1);
    ISEND(next, 0, 2);
    WAITALL(3); /* @deadlock */
}

PROGRAM(waitany_lacks_all) /* ranks=3 */
{
    IRECV(next, 0, 0);
    IRECV(previous, 0, 1);
    MPI_Waitany(2, requests, &flag, IGNORE); /* @deadlock */
}

PROGRAM(persistent_send_is_not_restarted)
{
    MPI_Recv_init(in, 1, MPI_INT, next, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_INT, next, 0, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    WAITALL(2);
    MPI_Start(&requests[0]);
    WAITALL(2); /* @deadlock */
}

PROGRAM(receives_across_a_bridge)
{
    MPI_Comm both = bridge();
    MPI_Recv(in, 1, MPI_INT, ANY, 0, both, IGNORE); /* @deadlock */
}

PROGRAM(past_the_trace_limit) /* PARLENS_TRACE_LIMIT=64K */
{
    for (int i = 0; i < 30000; i++)
        MPI_Sendrecv_replace(in, 1 + i % 7, MPI_INT, rank, i, rank, i, WORLD, IGNORE);
    SEND(next, 3);
    RECV(next, 4); /* @deadlock */
}

PROGRAM(on_network_storage) /* PARLENS_STORAGE=network */
{
    MPI_Sendrecv_replace(in, 1, MPI_INT, next, 0, next, 0, WORLD, IGNORE);
    RECV(next, 0); /* @deadlock */
}

PROGRAM(slow_sender) /* mpich */
{
    if (rank == 0) {
        RECV(1, 0);
    } else {
        DAWDLE();
        SEND(0, 0);
    }
}

PROGRAM(chain_behind_a_slow_receiver) /* ranks=3 PARLENS_STORAGE=network */
{
    if (rank == 2)
        DAWDLE();
    if (rank < 2)
        SSEND(next, 0);
    if (rank > 0)
        RECV(previous, 0);
}

PROGRAM(wildcard_has_one_way_out) /* ranks=3 */
{
    if (rank == 0) {
        RECV(ANY, 0);
        SEND(1, 0);
    } else if (rank == 1) {
        RECV(0, 0);
    } else {
        DAWDLE();
        SEND(0, 0);
    }
}

PROGRAM(waitany_has_one_way_out) /* ranks=3 */
{
    if (rank == 0) {
        IRECV(1, 0, 0);
        IRECV(2, 0, 1);
        MPI_Waitany(2, requests, &flag, IGNORE);
        SEND(1, 0);
        WAITALL(2);
        return;
    }
    if (rank == 1)
        RECV(0, 0);
    else
        DAWDLE();
    SEND(0, 0);
}

PROGRAM(both_poll_and_give_up)
{
    IRECV(next, 0, 0);
    for (double end = MPI_Wtime() + 2; !flag && MPI_Wtime() < end; usleep(100))
        MPI_Test(&requests[0], &flag, IGNORE);
    SEND(next, 0);
    WAIT(0);
}

PROGRAM(prober_gives_up)
{
    if (rank == 0) {
        for (double end = MPI_Wtime() + 2; MPI_Wtime() < end;)
            MPI_Iprobe(1, 0, WORLD, &flag, IGNORE);
        SEND(1, 0);
    } else {
        RECV(0, 0);
    }
}

/* Rank 1 stands still inside a receive whose message has come. */
PROGRAM(stopped_in_a_receive) /* ranks=3 */
{
    int pid = getpid();
    if (rank == 1) {
        MPI_Ssend(&pid, 1, MPI_INT, 2, 1, WORLD);
        MPI_Ssend(&pid, 1, MPI_INT, 0, 1, WORLD);
    } else {
        MPI_Recv(&pid, 1, MPI_INT, 1, 1, WORLD, IGNORE);
    }
    if (rank == 0) {
        usleep(200000);
        kill(pid, SIGSTOP);
        ISEND(1, 0, 0);
        MPI_Isend(out, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
        RECV(1, 0);
        WAITALL(2);
    } else if (rank == 1) {
        RECV(0, 0);
        SEND(0, 0);
    } else {
        RECV(0, 0);
        DAWDLE();
        kill(pid, SIGCONT);
    }
}
