/* A block replies with its candidate for the next pivot, and only then does the bulk of its work.
 */
#include <parlens_flow.h>

#include "kernel.h"

PARLENS_CLASS(block);
PARLENS_CLASS(triangle);

PARLENS_METHOD(block, double[], begin, (int, order), (int, blocks), (int, index))
{
    *self = make_block(order, blocks, index);
    double *candidate = parlens_array(double, row_length(order, 0));
    find_candidate(self, NULL, 0, candidate);
    return candidate;
}

PARLENS_METHOD(block, double[], reduce, (double[], pivot), (int, column))
{
    double *candidate = parlens_array(double, row_length(self->order, column));
    remove_pivot(self, pivot);
    find_candidate(self, pivot, column, candidate);
    parlens_reply(candidate);
    eliminate(self, pivot, column - 1, 1, self->count);
    return NULL;
}

PARLENS_METHOD(block, void, end)
{
    free_block(self);
}

PARLENS_FUNCTION(double[], better, (double[], a), (double[], b))
{
    return is_better(fabs(a[1]), a[0], fabs(b[1]), b[0]) ? a : b;
}

PARLENS_METHOD(triangle, void, keep, (double[], pivot), (int, order), (int, column))
{
    if (!column)
        *self = make_triangle(order);
    memcpy(row_in(self, column), pivot, parlens_length(pivot) * sizeof *pivot);
}

PARLENS_METHOD(triangle, double[], solve)
{
    double *x = parlens_array(double, (size_t)self->order);
    substitute_back(self, x);
    free(self->entries);
    return x;
}

int main(int argc, char **argv)
{
    parlens_start();
    int order = read_order(argc, argv);
    int count = parlens_threads();
    parlens_object(triangle) upper = parlens_new_on(0, triangle);
    parlens_object(block) blocks[count];
    parlens_future(double[]) rows[count];
    for (int i = 0; i < count; i++) {
        blocks[i] = parlens_new(block);
        rows[i] = parlens_call(begin, blocks[i], order, count, i);
    }
    for (int column = 0; column < order; column++) {
        for (int step = 1; step < count; step *= 2)
            for (int i = 0; i + step < count; i += 2 * step)
                rows[i] = parlens_call_on(blocks[i].rank, better, parlens_last(rows[i]),
                                          parlens_last(rows[i + step]));
        parlens_future(double[]) pivot = rows[0];
        for (int i = 0; i < count && column + 1 < order; i++)
            rows[i] = parlens_call(reduce, blocks[i], pivot, column + 1);
        parlens_drop(parlens_call(keep, upper, parlens_last(pivot), order, column));
    }
    for (int i = 0; i < count; i++)
        parlens_call(end, blocks[i]);
    print_solution(parlens_get(parlens_call(solve, upper)), order);
}
