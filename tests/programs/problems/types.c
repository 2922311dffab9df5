/* Messages from rank 0 to rank 1 whose types differ, or only seem to. */
#include "ranks.h"

#define PASS(count, type, room, expected)                \
    (rank == 0 ? MPI_Send(out, count, type, 1, 0, WORLD) \
               : MPI_Recv(in, room, expected, 0, 0, WORLD, IGNORE))

static MPI_Datatype record(int count, MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){count, 1}, (MPI_Aint[]){0, 8L * count},
                           (MPI_Datatype[]){first, second}, &type);
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype column(int count, MPI_Datatype element)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 3, element, &type);
    MPI_Type_commit(&type);
    return type;
}

PROGRAM(integers_as_reals) /* mpich */
{
    if (rank == 0)
        MPI_Send(out, 2, MPI_INT, 1, 0, WORLD); /* @type_mismatch */
    else
        MPI_Recv(in, 2, MPI_FLOAT, 0, 0, WORLD, IGNORE); /* @type_mismatch */
}

PROGRAM(doubles_as_twice_the_floats)
{
    PASS(2, MPI_DOUBLE, 4, MPI_FLOAT); /* @type_mismatch */
}

PROGRAM(nonblocking_with_a_wildcard)
{
    MPI_Irecv(in, 1, MPI_LONG, ANY, 0, WORLD, &requests[0]); /* @type_mismatch */
    ISEND(next, 0, 1);                                       /* @type_mismatch */
    WAITALL(2);
}

PROGRAM(column_of_another_element) /* mpich */
{
    PASS(1, column(4, MPI_INT), 1, column(4, MPI_FLOAT)); /* @type_mismatch */
}

PROGRAM(fields_in_another_order)
{
    MPI_Datatype sent = record(1, MPI_INT, MPI_DOUBLE);
    PASS(1, sent, 1, record(1, MPI_DOUBLE, MPI_INT)); /* @type_mismatch */
}

PROGRAM(field_of_another_length)
{
    MPI_Datatype sent = column(2, record(2, MPI_INT, MPI_FLOAT));
    PASS(1, sent, 2, record(3, MPI_INT, MPI_FLOAT)); /* @type_mismatch */
}

PROGRAM(truncated)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    PASS(4, MPI_INT, 2, MPI_INT); /* @type_mismatch */
}

PROGRAM(matched_probe_then_another_type)
{
    MPI_Message message;
    if (rank == 0) {
        SEND(1, 0); /* @type_mismatch */
    } else {
        MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
        MPI_Mrecv(in, 1, MPI_FLOAT, &message, IGNORE); /* @type_mismatch */
    }
}

PROGRAM(prefixes) /* mpich */
{
    PASS(2, MPI_INT, 9, MPI_INT);
    PASS(2, MPI_INT, 1, record(2, MPI_INT, MPI_DOUBLE));
    PASS(0, MPI_DOUBLE, 1, MPI_INT);
}

PROGRAM(same_elements_in_other_layouts)
{
    PASS(1, column(6, MPI_INT), 2, record(2, MPI_INT, MPI_INT));
    PASS(1, column(3, record(1, MPI_INT, MPI_FLOAT)), 3, record(1, MPI_INT, MPI_FLOAT));
    PASS(300, MPI_INT, 1, record(300, MPI_INT, MPI_FLOAT));
    PASS(1, MPI_2INT, 2, MPI_INT);
    PASS(1, MPI_DOUBLE_INT, 1, record(1, MPI_DOUBLE, MPI_INT));
}

PROGRAM(packed) /* mpich */
{
    int length = 0;
    MPI_Pack(in, 2, MPI_INT, out, 64, &length, WORLD);
    PASS(length, MPI_PACKED, 2, MPI_INT);
    PASS(2, MPI_DOUBLE, 64, MPI_PACKED);
}

PROGRAM(handle_is_used_again_for_another_type)
{
    for (int i = 0; i < 4; i++) {
        MPI_Datatype element = i % 2 ? MPI_INT : MPI_FLOAT;
        MPI_Datatype type = column(2, element);
        PASS(1, type, 2, element);
        MPI_Type_free(&type);
    }
}

PROGRAM(tags_sort_the_types)
{
    MPI_Isend(out, 1, MPI_INT, next, 1, WORLD, &requests[0]);
    MPI_Isend(out, 1, MPI_DOUBLE, next, 2, WORLD, &requests[1]);
    MPI_Recv(in, 1, MPI_DOUBLE, next, 2, WORLD, IGNORE);
    MPI_Recv(in, 1, MPI_INT, next, MPI_ANY_TAG, WORLD, IGNORE);
    WAITALL(2);
}
