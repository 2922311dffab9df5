/* Ranks 1 and 2 send to rank 0, which receives from any rank: in a race, or in a fixed order. */
#include "ranks.h"

PROGRAM(two_senders) /* ranks=3 */
{
    if (rank > 0)
        SEND(0, 0); /* @message_race */
    for (int i = 0; rank == 0 && i < 2; i++)
        RECV(ANY, 0); /* @message_race */
}

PROGRAM(any_tag) /* ranks=3 */
{
    if (rank == 1)
        SEND(0, 1); /* @message_race */
    if (rank == 2)
        SSEND(0, 2); /* @message_race */
    if (rank == 0) {
        RECV(ANY, MPI_ANY_TAG); /* @message_race */
        RECV(ANY, MPI_ANY_TAG);
    }
}

PROGRAM(ordered_only_by_time) /* ranks=3 */
{
    if (rank == 2)
        usleep(200000);
    if (rank > 0)
        SEND(0, 0); /* @message_race */
    for (int i = 0; rank == 0 && i < 2; i++)
        RECV(ANY, 0); /* @message_race */
}

PROGRAM(probes) /* ranks=3 */
{
    if (rank > 0)
        SEND(0, 0); /* @message_race */
    for (int i = 0; rank == 0 && i < 2; i++) {
        MPI_Probe(ANY, 0, WORLD, statuses); /* @message_race */
        RECV(statuses->MPI_SOURCE, 0);
    }
}

PROGRAM(posted_receives) /* ranks=3 */
{
    if (rank > 0) {
        SEND(0, 0); /* @message_race */
        return;
    }
    for (int i = 0; i < 2; i++)
        IRECV(ANY, 0, i); /* @message_race */
    WAITALL(2);
}

/* The end of a standard send does not show that it was received. */
PROGRAM(token_after_a_standard_send) /* ranks=3 */
{
    if (rank == 1) {
        SEND(0, 0); /* @message_race */
        SEND(2, 1);
    } else if (rank == 2) {
        RECV(1, 1);
        SEND(0, 0); /* @message_race */
    } else {
        RECV(ANY, 0); /* @message_race */
        RECV(ANY, 0);
    }
}

PROGRAM(token_after_a_synchronous_send) /* ranks=3 */
{
    if (rank == 1) {
        SSEND(0, 0);
        SEND(2, 1);
    } else if (rank == 2) {
        RECV(1, 1);
        SEND(0, 0);
    } else {
        RECV(ANY, 0);
        RECV(ANY, 0);
    }
}

PROGRAM(ordered_by_barriers) /* ranks=3 */
{
    for (int turn = 1; turn < 3; turn++) {
        if (rank == turn)
            SEND(0, 0);
        if (rank == 0)
            RECV(ANY, 0);
        MPI_Barrier(WORLD);
    }
}

PROGRAM(ordered_by_broadcasts) /* ranks=3 */
{
    for (int turn = 1; turn < 3; turn++) {
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
        if (rank == turn)
            SEND(0, 0);
        if (rank == 0)
            RECV(ANY, 0);
    }
}

PROGRAM(ordered_by_tags) /* ranks=3 */
{
    if (rank > 0)
        SEND(0, rank);
    for (int tag = 1; rank == 0 && tag < 3; tag++)
        RECV(ANY, tag);
}

PROGRAM(ordered_by_communicators) /* ranks=3 */
{
    MPI_Comm comms[2] = {WORLD, duplicate()};
    if (rank > 0)
        MPI_Send(out, 1, MPI_INT, 0, 0, comms[rank - 1]);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Recv(in, 1, MPI_INT, ANY, 0, comms[i], IGNORE);
}

PROGRAM(ordered_by_invitations) /* ranks=3 */
{
    if (rank > 0) {
        RECV(0, 1);
        SEND(0, 0);
    }
    for (int peer = 1; rank == 0 && peer < 3; peer++) {
        SEND(peer, 1);
        RECV(ANY, 0);
    }
}

PROGRAM(named_receive_comes_first) /* ranks=3 */
{
    if (rank > 0) {
        SEND(0, 0);
    } else {
        IRECV(2, 0, 0);
        RECV(ANY, 0);
        WAIT(0);
    }
}

PROGRAM(one_sender) /* mpich */
{
    for (int tag = 0; tag < 3; tag++)
        if (rank == 1)
            SEND(0, tag);
        else
            RECV(ANY, MPI_ANY_TAG);
}
