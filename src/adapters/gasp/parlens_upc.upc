/* Compile this file with your UPC compiler, and link it into a program that is built for GASP. It
 * passes the events on under `parlens run`, and does nothing otherwise. */
#pragma pupc off

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <gasp.h>
#include <gasp_upc.h>
#include <stdarg.h>
#include <upc.h>

#include "parlens_upc.h"

static const struct parlens_upc_event events[] = {
#ifdef GASP_C_FUNC
    {"C_FUNC", GASP_C_FUNC},
#endif
#ifdef GASP_C_MALLOC
    {"C_MALLOC", GASP_C_MALLOC},
#endif
#ifdef GASP_C_REALLOC
    {"C_REALLOC", GASP_C_REALLOC},
#endif
#ifdef GASP_C_FREE
    {"C_FREE", GASP_C_FREE},
#endif
#ifdef GASP_UPC_COLLECTIVE_EXIT
    {"UPC_COLLECTIVE_EXIT", GASP_UPC_COLLECTIVE_EXIT},
#endif
#ifdef GASP_UPC_NONCOLLECTIVE_EXIT
    {"UPC_NONCOLLECTIVE_EXIT", GASP_UPC_NONCOLLECTIVE_EXIT},
#endif
#ifdef GASP_UPC_NOTIFY
    {"UPC_NOTIFY", GASP_UPC_NOTIFY},
#endif
#ifdef GASP_UPC_WAIT
    {"UPC_WAIT", GASP_UPC_WAIT},
#endif
#ifdef GASP_UPC_BARRIER
    {"UPC_BARRIER", GASP_UPC_BARRIER},
#endif
#ifdef GASP_UPC_FENCE
    {"UPC_FENCE", GASP_UPC_FENCE},
#endif
#ifdef GASP_UPC_FORALL
    {"UPC_FORALL", GASP_UPC_FORALL},
#endif
#ifdef GASP_UPC_GLOBAL_ALLOC
    {"UPC_GLOBAL_ALLOC", GASP_UPC_GLOBAL_ALLOC},
#endif
#ifdef GASP_UPC_ALL_ALLOC
    {"UPC_ALL_ALLOC", GASP_UPC_ALL_ALLOC},
#endif
#ifdef GASP_UPC_ALLOC
    {"UPC_ALLOC", GASP_UPC_ALLOC},
#endif
#ifdef GASP_UPC_FREE
    {"UPC_FREE", GASP_UPC_FREE},
#endif
#ifdef GASP_UPC_GLOBAL_LOCK_ALLOC
    {"UPC_GLOBAL_LOCK_ALLOC", GASP_UPC_GLOBAL_LOCK_ALLOC},
#endif
#ifdef GASP_UPC_ALL_LOCK_ALLOC
    {"UPC_ALL_LOCK_ALLOC", GASP_UPC_ALL_LOCK_ALLOC},
#endif
#ifdef GASP_UPC_LOCK_FREE
    {"UPC_LOCK_FREE", GASP_UPC_LOCK_FREE},
#endif
#ifdef GASP_UPC_LOCK
    {"UPC_LOCK", GASP_UPC_LOCK},
#endif
#ifdef GASP_UPC_LOCK_ATTEMPT
    {"UPC_LOCK_ATTEMPT", GASP_UPC_LOCK_ATTEMPT},
#endif
#ifdef GASP_UPC_UNLOCK
    {"UPC_UNLOCK", GASP_UPC_UNLOCK},
#endif
#ifdef GASP_UPC_MEMCPY
    {"UPC_MEMCPY", GASP_UPC_MEMCPY},
#endif
#ifdef GASP_UPC_MEMGET
    {"UPC_MEMGET", GASP_UPC_MEMGET},
#endif
#ifdef GASP_UPC_MEMPUT
    {"UPC_MEMPUT", GASP_UPC_MEMPUT},
#endif
#ifdef GASP_UPC_MEMSET
    {"UPC_MEMSET", GASP_UPC_MEMSET},
#endif
#ifdef GASP_UPC_GET
    {"UPC_GET", GASP_UPC_GET},
#endif
#ifdef GASP_UPC_PUT
    {"UPC_PUT", GASP_UPC_PUT},
#endif
#ifdef GASP_UPC_NB_GET_INIT
    {"UPC_NB_GET_INIT", GASP_UPC_NB_GET_INIT},
#endif
#ifdef GASP_UPC_NB_PUT_INIT
    {"UPC_NB_PUT_INIT", GASP_UPC_NB_PUT_INIT},
#endif
#ifdef GASP_UPC_NB_SYNC
    {"UPC_NB_SYNC", GASP_UPC_NB_SYNC},
#endif
#ifdef GASP_UPC_CACHE_MISS
    {"UPC_CACHE_MISS", GASP_UPC_CACHE_MISS},
#endif
#ifdef GASP_UPC_CACHE_HIT
    {"UPC_CACHE_HIT", GASP_UPC_CACHE_HIT},
#endif
#ifdef GASP_UPC_CACHE_INVALIDATE
    {"UPC_CACHE_INVALIDATE", GASP_UPC_CACHE_INVALIDATE},
#endif
#ifdef GASP_UPC_ALL_BROADCAST
    {"UPC_ALL_BROADCAST", GASP_UPC_ALL_BROADCAST},
#endif
#ifdef GASP_UPC_ALL_SCATTER
    {"UPC_ALL_SCATTER", GASP_UPC_ALL_SCATTER},
#endif
#ifdef GASP_UPC_ALL_GATHER
    {"UPC_ALL_GATHER", GASP_UPC_ALL_GATHER},
#endif
#ifdef GASP_UPC_ALL_GATHER_ALL
    {"UPC_ALL_GATHER_ALL", GASP_UPC_ALL_GATHER_ALL},
#endif
#ifdef GASP_UPC_ALL_EXCHANGE
    {"UPC_ALL_EXCHANGE", GASP_UPC_ALL_EXCHANGE},
#endif
#ifdef GASP_UPC_ALL_PERMUTE
    {"UPC_ALL_PERMUTE", GASP_UPC_ALL_PERMUTE},
#endif
#ifdef GASP_UPC_ALL_REDUCE
    {"UPC_ALL_REDUCE", GASP_UPC_ALL_REDUCE},
#endif
#ifdef GASP_UPC_ALL_PREFIX_REDUCE
    {"UPC_ALL_PREFIX_REDUCE", GASP_UPC_ALL_PREFIX_REDUCE},
#endif
    {0, 0},
};

static void (*notify)(gasp_context_t, unsigned, gasp_evttype_t, const char *, int, int, va_list);
static int (*control)(gasp_context_t, int);
static unsigned (*create_event)(gasp_context_t, const char *, const char *);

static int thread_of(void *pointer)
{
    return (int)upc_threadof(*(shared void **)pointer);
}

static size_t address_of(void *pointer)
{
    return upc_addrfield(*(shared void **)pointer);
}

gasp_context_t gasp_init(gasp_model_t model, int *argc, char ***argv)
{
    static struct parlens_upc upc = {
        0, 0, thread_of, address_of, GASP_UPC_USEREVT_START, GASP_UPC_USEREVT_END, events};
    void (*describe)(const struct parlens_upc *);
    gasp_context_t (*init)(gasp_model_t, int *, char ***);

    *(void **)&describe = dlsym(RTLD_NEXT, "parlens_upc_describe");
    if (!describe)
        return (gasp_context_t)&upc;
    *(void **)&init = dlsym(RTLD_NEXT, "gasp_init");
    *(void **)&notify = dlsym(RTLD_NEXT, "gasp_event_notifyVA");
    *(void **)&control = dlsym(RTLD_NEXT, "gasp_control");
    *(void **)&create_event = dlsym(RTLD_NEXT, "gasp_create_event");
    upc.own_thread = MYTHREAD;
    upc.threads = THREADS;
    describe(&upc);
    return init(model, argc, argv);
}

void gasp_event_notifyVA(gasp_context_t context, unsigned tag, gasp_evttype_t type,
                         const char *file, int line, int column, va_list arguments)
{
    if (notify)
        notify(context, tag, type, file, line, column, arguments);
}

void gasp_event_notify(gasp_context_t context, unsigned tag, gasp_evttype_t type, const char *file,
                       int line, int column, ...)
{
    va_list arguments;
    va_start(arguments, column);
    if (notify)
        notify(context, tag, type, file, line, column, arguments);
    va_end(arguments);
}

int gasp_control(gasp_context_t context, int on)
{
    static int is_on = 1;
    int was_on = is_on;
    is_on = on;
    return control ? control(context, on) : was_on;
}

unsigned gasp_create_event(gasp_context_t context, const char *name, const char *description)
{
    return create_event ? create_event(context, name, description) : GASP_UPC_USEREVT_START;
}
