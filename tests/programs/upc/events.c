/* Three UPC threads cause each kind of event, and check the results. Thread 0 waits for thread 2.
 */
#include "../faults/common.h"
#include "../mpi/moments.h"
#include "upc.h"

static long *own, *right, *left;

static NAMED void transfers(void)
{
    long words[4] = {MYTHREAD, 1, 2, 3};
    upc_memput(right, words, sizeof words); /* @memput */
    upc_put(right + 4, words + 3);          /* @put */
    upc_memset(right + 5, 0, 24);           /* @memset */
    upc_fence;
    upc_barrier;
    upc_memget(words, right + 1, 16); /* @memget */
    upc_get(words + 3, right);        /* @get */
    CHECK(words[1] == 2 && words[3] == MYTHREAD && own[4] == 3);
    upc_memcpy(left + 10, right, 40); /* @memcpy */
    upc_barrier;
    CHECK(own[14] == 3);
}

static void arrive(const char *mark)
{
    upc_barrier;
    if (MYTHREAD == 0)
        waits_for(mark);
    if (MYTHREAD == 2)
        gives_late(mark);
}

static NAMED void meetings(void)
{
    arrive("barrier");
    upc_barrier; /* @barrier */
    arrive("split");
    upc_notify;
    upc_wait; /* @split */
    own[20] = MYTHREAD;
    arrive("broadcast");
    upc_all_broadcast(upc_memory_of(0) + 21, upc_memory_of(2) + 20, 8); /* @broadcast */
    CHECK(own[21] == 2);
}

static NAMED void hold(void)
{
    gives_late("lock");
}

static NAMED void locks(void)
{
    long *lock = upc_memory_of(1) + 30;
    CHECK(MYTHREAD != 2 || upc_lock_attempt(lock));
    upc_barrier;
    if (MYTHREAD == 0) {
        waits_for("lock");
        upc_lock(lock); /* @lock */
    }
    if (MYTHREAD == 2)
        hold();
    if (MYTHREAD != 1)
        upc_unlock(lock);
    upc_barrier;
}

static NAMED void rest(void)
{
    usleep(20000);
}

static NAMED void regions(void)
{
    unsigned outer = pupc_create_event("outer");
    unsigned inner = pupc_create_event("inner");
    unsigned instant = pupc_create_event("instant");
    pupc_event_end(inner);
    if (MYTHREAD == 0)
        waits_for("outer");
    pupc_event_start(outer);
    for (int i = 0; i < 3; i++) {
        pupc_event_start(inner);
        rest();
        upc_fence; /* @inside */
        pupc_event_end(inner);
        pupc_event_atomic(instant);
    }
    pupc_event_start(inner);
    pupc_event_end(outer);
    if (MYTHREAD == 0)
        gives("outer");
    rest();
    upc_fence; /* @outside */
    pupc_event_end(inner);
}

static NAMED void loop(void)
{
    pupc_event_start(GASP_UPC_FORALL);
    upc_fence; /* @forall */
    pupc_event_end(GASP_UPC_FORALL);
}

/* Deeper than regions are kept. */
static NAMED void descend(int depth, unsigned level)
{
    pupc_event_start(level);
    if (depth)
        descend(depth - 1, level);
    if (depth == 39)
        upc_fence; /* @recursive */
    pupc_event_end(level);
}

static NAMED void instrumented(void)
{
    upc_function(GASP_START);
    upc_fence; /* @function */
    upc_function(GASP_END);
}

static NAMED void unmeasured(void)
{
    long word = 0;
    CHECK(pupc_control(7));
    CHECK(pupc_control(MYTHREAD) == 7);
    upc_put(right, &word); /* @off */
    upc_barrier;
    CHECK(pupc_control(1) == MYTHREAD);
}

int main(int argc, char **argv)
{
    upc_start(&argc, &argv);
    CHECK(THREADS == 3);
    own = upc_memory_of(MYTHREAD);
    right = upc_memory_of((MYTHREAD + 1) % 3);
    left = upc_memory_of((MYTHREAD + 2) % 3);
    transfers();
    meetings();
    locks();
    regions();
    loop();
    descend(40, pupc_create_event("level"));
    instrumented();
    instrumented();
    runtime_meet((struct position){NULL, 0}, GASP_UPC_BARRIER);
    if (argc > 1)
        unmeasured();
    print_moments();
    upc_exit(0);
}
