/* What the name of a slice says of it. Other tools' traces often tell no more. */
#pragma once

#include "format/vocabulary.h"

struct pl_call_model {
    uint16_t kind_and_traits; /* 0 for a function of the program */
    uint8_t flags;            /* of its sends */
    bool has_partners;        /* so a call without operations has lost them */
    bool meets;               /* it is a barrier of threads */
};

/* The C name of an operation, as for Fortran's mpi_send_; or else a copy. The caller frees it. */
char *pl_usual_call_name(const char *name);

struct pl_call_model pl_model_of_name(const char *name);
