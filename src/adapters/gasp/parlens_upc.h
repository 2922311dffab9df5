/* What Parlens needs to know of a UPC implementation, and that GASP leaves to each. */
#ifndef PARLENS_UPC_H
#define PARLENS_UPC_H

#include <stddef.h>

struct parlens_upc_event {
    const char *name; /* that of its constant, without "GASP_" */
    unsigned tag;
};

/* It must last as long as the process. Both functions get an event's pointer argument. */
struct parlens_upc {
    int own_thread, threads;
    int (*thread_of)(void *pointer);
    size_t (*address_of)(void *pointer);
    unsigned first_user_tag, last_user_tag;
    const struct parlens_upc_event *events; /* up to one with no name */
};

/* To be called before gasp_init. */
void parlens_upc_describe(const struct parlens_upc *upc);

#endif
