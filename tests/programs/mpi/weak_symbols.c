/* A serial program that uses MPI only if it is there, as some libraries do. */
#include <stdio.h>

extern int MPI_Initialized(int *flag) __attribute__((weak));
extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(void)
{
    int running = 0;
    if (MPI_Initialized)
        MPI_Initialized(&running);
    else if (MPI_Init)
        running = MPI_Init(NULL, NULL) == 0;
    puts(running ? "parallel" : "serial");
}
