/* Stands in for a UPC compiler's header: the interface of GASP 1.5. */
#pragma once

#include <stdarg.h>

typedef enum {
    GASP_MODEL_UPC
} gasp_model_t;

typedef enum {
    GASP_START,
    GASP_END,
    GASP_ATOMIC
} gasp_evttype_t;

typedef struct gasp_context *gasp_context_t;

gasp_context_t gasp_init(gasp_model_t model, int *argc, char ***argv);
void gasp_event_notify(gasp_context_t context, unsigned tag, gasp_evttype_t type, const char *file,
                       int line, int column, ...);
void gasp_event_notifyVA(gasp_context_t context, unsigned tag, gasp_evttype_t type,
                         const char *file, int line, int column, va_list arguments);
int gasp_control(gasp_context_t context, int on);
unsigned gasp_create_event(gasp_context_t context, const char *name, const char *description);
