#include "adapters/mpi/signatures.h"

#include <stdio.h>
#include <stdlib.h>

#include "adapters/mpi/replay.h"
#include "base/text.h"

enum {
    DEEPEST_TYPE = 16
};

_Atomic uint64_t pl_mpi_known_types[1 << PL_MPI_SIGNATURE_BITS];
uint64_t pl_mpi_signatures[UINT16_MAX + 1];

/* Names without "MPI_". Fortran's sizes are the compiler's choice, so sizes are asked for. */
static const struct {
    const char *names;
    enum pl_element by_size[4]; /* of 2, 4, 8 and 16 bytes */
    unsigned parts;
} FAMILIES[] = {
    {"SHORT INT LONG LONG_LONG* INT16_T INT32_T INT64_T INTEGER* AINT OFFSET COUNT",
     {PL_ELEMENT_INT16, PL_ELEMENT_INT32, PL_ELEMENT_INT64},
     1},
    {"UNSIGNED UNSIGNED_SHORT UNSIGNED_LONG* UINT16_T UINT32_T UINT64_T",
     {PL_ELEMENT_UINT16, PL_ELEMENT_UINT32, PL_ELEMENT_UINT64},
     1},
    {"FLOAT DOUBLE LONG_DOUBLE REAL* DOUBLE_PRECISION",
     {0, PL_ELEMENT_FLOAT, PL_ELEMENT_DOUBLE, PL_ELEMENT_LONG_DOUBLE},
     1},
    {"COMPLEX* DOUBLE_COMPLEX C_COMPLEX C_FLOAT_COMPLEX C_DOUBLE_COMPLEX 2REAL 2DOUBLE_PRECISION",
     {0, PL_ELEMENT_FLOAT, PL_ELEMENT_DOUBLE, PL_ELEMENT_LONG_DOUBLE},
     2},
    {"2INT 2INTEGER", {0, PL_ELEMENT_INT32, PL_ELEMENT_INT64}, 2},
};

static uint64_t signature_of_named(MPI_Datatype type)
{
    char name[4 * MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    MPI_Count size = 0;
    pl_mpi.Type_get_name(type, name, &length);
    pl_mpi.Type_size_x(type, &size);
    if (!pl_starts_with(name, "MPI_"))
        return 0;
    if (pl_matches(name + 4, "CHAR SIGNED_CHAR UNSIGNED_CHAR CHARACTER INT8_T UINT8_T"))
        return pl_signature_run(PL_ELEMENT_CHARACTER, 1);
    for (size_t i = 0; i < PL_COUNT(FAMILIES); i++)
        for (unsigned j = 0; j < PL_COUNT(FAMILIES[i].by_size); j++)
            if (size == (MPI_Count)FAMILIES[i].parts << (j + 1) &&
                pl_matches(name + 4, FAMILIES[i].names))
                return pl_signature_run(FAMILIES[i].by_size[j], FAMILIES[i].parts);
    return 0;
}

struct envelope {
    int integers, addresses, types, combiner;
};

/* The combiner is MPI_UNDEFINED for a type made with large counts, of which the ordinary query
 * would raise an error. */
static struct envelope envelope_of(MPI_Datatype type)
{
    struct envelope envelope = {.combiner = MPI_UNDEFINED};
    MPI_Count counts[4] = {0};
    int combiner;
    if (pl_mpi.Type_get_envelope_c)
        pl_mpi.Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    if (!counts[2])
        pl_mpi.Type_get_envelope(type, &envelope.integers, &envelope.addresses, &envelope.types,
                                 &envelope.combiner);
    return envelope;
}

static uint64_t decode(MPI_Datatype type, struct envelope envelope, unsigned depth);

/* A type that is no structure repeats its one part as often as its size says. */
static uint64_t join_parts(MPI_Datatype type, struct envelope envelope, const int *integers,
                           MPI_Datatype *parts, unsigned depth)
{
    uint64_t signature = PL_NO_ELEMENTS;
    MPI_Count whole = 0;
    pl_mpi.Type_size_x(type, &whole);
    for (int i = 0; i < envelope.types; i++) {
        struct envelope inner = envelope_of(parts[i]);
        MPI_Count size = 0;
        pl_mpi.Type_size_x(parts[i], &size);
        bool is_structure = envelope.combiner == MPI_COMBINER_STRUCT;
        if (size > 0)
            signature =
                pl_signature_append(signature, decode(parts[i], inner, depth + 1),
                                    (uint64_t)(is_structure ? integers[i + 1] : whole / size));
        /* Those of MPI_Type_create_f90_real and the like have no parts, and may not be freed. */
        if (inner.types || inner.combiner == MPI_UNDEFINED)
            ((int (*)(MPI_Datatype *))pl_mpi_real[PL_MPI_CALL_Type_free])(&parts[i]);
    }
    return signature;
}

static uint64_t decode(MPI_Datatype type, struct envelope envelope, unsigned depth)
{
    if (envelope.combiner == MPI_COMBINER_NAMED)
        return signature_of_named(type);
    if (!envelope.types || depth > DEEPEST_TYPE ||
        (envelope.types > 1 && envelope.combiner != MPI_COMBINER_STRUCT))
        return 0;
    int *integers = calloc((size_t)envelope.integers + 1, sizeof *integers);
    MPI_Aint *addresses = calloc((size_t)envelope.addresses + 1, sizeof *addresses);
    MPI_Datatype *parts = calloc((size_t)envelope.types, sizeof(MPI_Datatype));
    uint64_t signature = 0;
    if (integers && addresses && parts &&
        pl_mpi.Type_get_contents(type, envelope.integers, envelope.addresses, envelope.types,
                                 integers, addresses, parts) == MPI_SUCCESS)
        signature = join_parts(type, envelope, integers, parts, depth);
    free(integers);
    free(addresses);
    free(parts);
    return signature;
}

/* 0 if there is no room. */
static uint32_t index_of(uint64_t signature)
{
    static struct pl_lock lock;
    static uint32_t count = 1;
    pl_lock(&lock);
    uint32_t index = 1;
    while (index < count && pl_mpi_signatures[index] != signature)
        index++;
    if (index == count && index <= UINT16_MAX)
        pl_mpi_signatures[count++] = signature;
    pl_unlock(&lock);
    return index <= UINT16_MAX ? index : 0;
}

uint64_t pl_mpi_ask_signature(MPI_Datatype type)
{
    if (!pl_mpi_is_type(type))
        return 0;
    PL_KEEP_ERRNO;
    uint64_t signature = pl_signature_finish(decode(type, envelope_of(type), 0));
    atomic_store_explicit(pl_mpi_signature_place(type),
                          PL_MPI_HANDLE_BITS(type) << 16 | index_of(signature),
                          memory_order_release);
    return signature;
}

PL_MPI_ACTION(free_type)
{
    if (args->type_at) {
        *pl_mpi_signature_place(*args->type_at) = 0;
        pl_mpi_replay_forget(*args->type_at, pl_mpi.no_comm);
    }
    return wrapper->invoke(args);
}

void pl_mpi_find_reductions(void)
{
    for (unsigned code = 1; code < PL_REDUCTION_OWN; code++) {
#ifdef OPEN_MPI
        char name[32];
        snprintf(name, sizeof name, "ompi_mpi_op_%s", pl_reduction_name(code));
        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter | ' ' : *letter);
        pl_mpi.reductions[code] = pl_mpi_symbol(name);
#else
#define HANDLE(id) MPI_##id,
        pl_mpi.reductions[code] = (MPI_Op[]){MPI_OP_NULL, PL_REDUCTIONS(HANDLE)}[code];
#endif
    }
}

enum pl_reduction_code pl_mpi_reduction_of(MPI_Op op)
{
    unsigned code = 1;
    while (code < PL_REDUCTION_OWN && pl_mpi.reductions[code] != op)
        code++;
    return op ? code : PL_REDUCTION_NONE;
}
