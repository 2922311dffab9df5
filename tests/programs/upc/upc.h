/* Stands in for the UPC language, so that its programs can be written in C. Each macro is the call
 * that a compiler would make of runtime.c. A shared pointer is an ordinary one. */
#pragma once

#include <stddef.h>

#include "gasp.h"
#include "gasp_upc.h"

#define shared

extern int MYTHREAD, THREADS;

size_t upc_threadof(void *pointer);
size_t upc_addrfield(void *pointer);

/* Comes first in main. */
void upc_start(int *argc, char ***argv);

/* A thread's part of the shared memory: 1024 words, zero at first. */
long *upc_memory_of(int thread);

unsigned pupc_create_event(const char *name);
int pupc_control(int on);

struct position {
    const char *file;
    int line;
};

#define HERE ((struct position){__FILE__, __LINE__})

void runtime_event(struct position at, unsigned tag, gasp_evttype_t type, const char *text);
void runtime_meet(struct position at, unsigned tag);
void runtime_copy(struct position at, unsigned tag, void *to, void *from, size_t bytes);
void runtime_memset(struct position at, void *to, int value, size_t bytes);
void runtime_broadcast(struct position at, void *to, void *from, size_t bytes);
int runtime_lock(struct position at, unsigned tag, void *lock);
_Noreturn void runtime_exit(struct position at, int status);

#define pupc_event_start(tag) runtime_event(HERE, tag, GASP_START, NULL)
#define pupc_event_end(tag) runtime_event(HERE, tag, GASP_END, NULL)
#define pupc_event_atomic(tag) runtime_event(HERE, tag, GASP_ATOMIC, NULL)
#define upc_function(type) runtime_event(HERE, GASP_C_FUNC, type, __func__)
#define upc_notify runtime_meet(HERE, GASP_UPC_NOTIFY)
#define upc_wait runtime_meet(HERE, GASP_UPC_WAIT)
#define upc_barrier runtime_meet(HERE, GASP_UPC_BARRIER)
#define upc_fence runtime_meet(HERE, GASP_UPC_FENCE)
#define upc_get(to, from) runtime_copy(HERE, GASP_UPC_GET, to, from, sizeof *(to))
#define upc_put(to, from) runtime_copy(HERE, GASP_UPC_PUT, to, from, sizeof *(to))
#define upc_memget(...) runtime_copy(HERE, GASP_UPC_MEMGET, __VA_ARGS__)
#define upc_memput(...) runtime_copy(HERE, GASP_UPC_MEMPUT, __VA_ARGS__)
#define upc_memcpy(...) runtime_copy(HERE, GASP_UPC_MEMCPY, __VA_ARGS__)
#define upc_memset(...) runtime_memset(HERE, __VA_ARGS__)
#define upc_all_broadcast(...) runtime_broadcast(HERE, __VA_ARGS__)
#define upc_lock(lock) runtime_lock(HERE, GASP_UPC_LOCK, lock)
#define upc_lock_attempt(lock) runtime_lock(HERE, GASP_UPC_LOCK_ATTEMPT, lock)
#define upc_unlock(lock) runtime_lock(HERE, GASP_UPC_UNLOCK, lock)
#define upc_exit(status) runtime_exit(HERE, status)
