/* A library that starts a thread and computes before main, as OpenBLAS does. */
#include <pthread.h>

#include "common.h"

static void *idle(void *unused)
{
    return unused;
}

__attribute__((constructor)) static void prepare(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0);
    WORK(0.05);
}
