/* Sums over a communicator that does not come from MPI_COMM_WORLD. With "session" it comes from a
 * session. With "spawn", the rank starts another job. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void sum_over(MPI_Comm comm)
{
    int rank = 0;
    int sum = 1;
    MPI_Comm_rank(comm, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    if (!rank)
        printf("%d\n", sum);
    MPI_Comm_free(&comm);
}

static void use_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    sum_over(comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
}

static void spawn(char **argv)
{
    MPI_Comm other;
    MPI_Comm both;
    int code;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, &code);
    MPI_Intercomm_merge(other, is_child, &both);
    sum_over(both);
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "spawn") == 0)
        spawn(argv);
    else
        use_session();
    return 0;
}
