// Leaves MPI calls from their error handler, by an exception or a long jump as the argument says.
#include <mpi.h>

#include <csetjmp>

#include "common.h"

static std::jmp_buf before_call;
static bool jumps;

static void escape(MPI_Comm *, int *code, ...)
{
    if (jumps)
        std::longjmp(before_call, 1);
    throw int{*code};
}

static NAMED bool send_to_nobody()
{
    if (setjmp(before_call))
        return true;
    try {
        MPI_Send(&jumps, 1, MPI_BYTE, 12345, 0, MPI_COMM_WORLD);
    } catch (int) {
        return true;
    }
    return false;
}

static NAMED void compute()
{
    WORK(0.05);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    jumps = strcmp(argv[1], "longjmp") == 0;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(escape, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 5; i++) {
        CHECK(send_to_nobody());
        if (i == 2)
            compute();
        if (i != 3)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
