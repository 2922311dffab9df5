/* One rank reaches MPI through every kind of frame. */
#include <alloca.h>
#include <signal.h>

#include "common.h"

#define FRAME __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

/* Follows a call that must not become a jump, and keeps the compiler from merging functions. */
#define GO_ON() (progress = __LINE__)

static volatile int progress;
static void *volatile escaped;

FRAME void leaf(void)
{
    MPI_Barrier(WORLD); // @leaf
    GO_ON();
}

FRAME void two_lines(void)
{
    MPI_Barrier(WORLD); // @first
    MPI_Barrier(WORLD); // @second
    leaf();             // @third
    leaf();             // @fourth
    GO_ON();
}

INLINED void inner(void)
{
    MPI_Barrier(WORLD); // @inlined
}

INLINED void outer(void)
{
    inner();
    GO_ON();
}

FRAME void jump_to_mpi(void)
{
    MPI_Barrier(WORLD); // @jump
}

FRAME void jump_to_leaf(void)
{
    GO_ON();
    leaf();
}

FRAME void jump_twice(void)
{
    GO_ON();
    jump_to_leaf();
}

FRAME void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    leaf();
    GO_ON();
}

/* With the arrays of their callers, these reach `leaf` at one stack address by different ways. */
FRAME void with_array(int size)
{
    char array[size];
    escaped = array;
    leaf();
    escaped = NULL;
}

FRAME void with_alloca(int size)
{
    escaped = alloca(size);
    with_array(1024 - size);
    escaped = NULL;
}

FRAME void over_aligned(int size)
{
    _Alignas(256) char block[256];
    char array[size];
    escaped = block;
    escaped = array;
    with_array(512 - size);
    escaped = NULL;
}

FRAME void on_signal(int number)
{
    leaf();
    progress = number;
}

FRAME void raise_here(void)
{
    raise(SIGUSR1);
    GO_ON();
}

FRAME void raise_there(void)
{
    raise(SIGUSR1);
    GO_ON();
}

int main(void)
{
    MPI_Init(NULL, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (int size = 16; size <= 480; size += 16) {
        two_lines();
        outer();
        jump_to_mpi();
        jump_twice();
        recurse(2);
        with_alloca(size);
        over_aligned(size);
        for (int total = 1024; total < 1152; total += 16)
            with_array(total);
        raise_here();
        raise_there();
    }
    MPI_Finalize();
}
