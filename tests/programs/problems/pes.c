/* Hangs in OpenSHMEM. */
#include "programs.h"

#include <shmem.h>

static int pe;
static long locks[2], signal_word;

PROGRAM(barrier_against_wait_until)
{
    if (pe == 0)
        shmem_long_wait_until(&signal_word, SHMEM_CMP_EQ, 1); /* @deadlock */
    shmem_barrier_all();                                      /* @deadlock */
    shmem_long_p(&signal_word, 1, 0);
}

PROGRAM(locks_in_two_orders)
{
    shmem_set_lock(&locks[pe]);
    shmem_barrier_all();
    shmem_set_lock(&locks[1 - pe]); /* @deadlock */
}

PROGRAM(lock_is_held_into_a_barrier)
{
    if (pe == 0)
        shmem_set_lock(locks);
    shmem_barrier_all();
    if (pe == 1)
        shmem_set_lock(locks); /* @deadlock */
    shmem_barrier_all();       /* @deadlock */
}

PROGRAM(slow_writer_holds_the_lock)
{
    if (pe == 1) {
        shmem_set_lock(locks);
        DAWDLE();
        shmem_long_p(&signal_word, 1, 0);
        shmem_quiet();
    } else {
        shmem_long_wait_until(&signal_word, SHMEM_CMP_EQ, 1);
        shmem_set_lock(locks);
    }
    shmem_clear_lock(locks);
}

int main(int argc, char **argv)
{
    shmem_init();
    pe = shmem_my_pe();
    play(programs, argc, argv);
    shmem_finalize();
    return 0;
}
