/* Each rank makes a child in the way that the argument names, between two sets of barriers. */
#include <mpi.h>
#include <sys/wait.h>

#include "common.h"

static NAMED void work_in_child(void)
{
    WORK(0.05);
    usleep(1000);
}

static void make_child(const char *program, const char *way)
{
    if (strcmp(way, "system") == 0) {
        char command[4096];
        snprintf(command, sizeof command, "'%s' child", program);
        CHECK(system(command) == 0);
        return;
    }
    pid_t child = strcmp(way, "_Fork") == 0 ? _Fork() : fork();
    if (child == 0 && strcmp(way, "exec") == 0)
        _exit(execl(program, program, "child", NULL));
    if (child == 0) {
        work_in_child();
        _exit(0);
    }
    int status = -1;
    CHECK(wait(&status) == child && status == 0);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "child") == 0) {
        work_in_child();
        return 0;
    }
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 6; i++) {
        if (i == 3)
            make_child(argv[0], argv[1]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
