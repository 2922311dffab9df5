/* The vectors stay in the objects, with their rows of the matrix. Only sums travel, and the entries
 * that a neighbour needs. */
#include <parlens_flow.h>

#include "kernel.h"

PARLENS_CLASS(block);

/* The rows that one block needs of another. A future goes to a rank once, however often it is used.
 */
struct link {
    int from, to;
    parlens_future(int[]) rows;
    parlens_future(double[]) values;
};

/* Gives the order, after how many entries it needs of each block. */
PARLENS_METHOD(block, int[], load, (char[], path), (int, blocks), (int, index))
{
    *self = read_block(path, blocks, index);
    int *facts = parlens_array(int, (size_t)blocks + 1);
    for (int other = 0; other < blocks; other++)
        facts[other] = count_ghosts(self, other);
    facts[blocks] = self->order;
    return facts;
}

PARLENS_METHOD(block, int[], needs, (int, other))
{
    size_t count = (size_t)count_ghosts(self, other);
    return memcpy(parlens_array(int, count), self->ghosts + self->ghost_starts[other],
                  count * sizeof(int));
}

PARLENS_METHOD(block, double[], give, (int[], rows))
{
    double *values = parlens_array(double, parlens_length(rows));
    pick(self, rows, parlens_length(rows), values);
    return values;
}

PARLENS_METHOD(block, void, take, (int, other), (double[], values))
{
    memcpy(ghosts_from(self, other), values, parlens_length(values) * sizeof *values);
}

PARLENS_METHOD(block, double, multiply_block)
{
    return multiply(self);
}

PARLENS_METHOD(block, double, advance_block, (double, curvature))
{
    return advance(self, curvature);
}

PARLENS_METHOD(block, void, turn_block, (double, squared_residual))
{
    turn(self, squared_residual);
}

PARLENS_METHOD(block, double, finish)
{
    return finish_block(self);
}

PARLENS_FUNCTION(double, add, (double, a), (double, b))
{
    return a + b;
}

static parlens_future(double) sum_of(parlens_future(double) *parts,
                                     const parlens_object(block) *blocks, int count)
{
    for (int step = 1; step < count; step *= 2)
        for (int i = 0; i + step < count; i += 2 * step)
            parts[i] = parlens_call_on(blocks[i].rank, add, parts[i], parts[i + step]);
    return parts[0];
}

int main(int argc, char **argv)
{
    parlens_start();
    check_usage(argc, argv);
    int count = parlens_threads();
    parlens_object(block) blocks[count];
    parlens_future(int[]) facts[count];
    parlens_future(double) parts[count];
    for (int i = 0; i < count; i++) {
        blocks[i] = parlens_new(block);
        facts[i] = parlens_call(load, blocks[i], parlens_text(argv[1]), count, i);
    }
    struct link *links = allocate((size_t)count * (size_t)count, sizeof *links);
    struct link *end = links;
    for (int to = 0; to < count; to++)
        for (int from = 0; from < count; from++)
            if (parlens_get(facts[to])[from])
                *end++ = (struct link){from, to, parlens_call(needs, blocks[to], from)};

    int order = parlens_get(facts[0])[count];
    int iterations = 0;
    for (double squared = order; goes_on(order, iterations, squared); iterations++) {
        PARLENS_SCOPE;
        for (struct link *link = links; link < end; link++)
            link->values = parlens_call(give, blocks[link->from], link->rows);
        for (struct link *link = links; link < end; link++)
            parlens_call(take, blocks[link->to], link->from, link->values);
        for (int i = 0; i < count; i++)
            parts[i] = parlens_call(multiply_block, blocks[i]);
        parlens_future(double) curvature = sum_of(parts, blocks, count);
        for (int i = 0; i < count; i++)
            parts[i] = parlens_call(advance_block, blocks[i], curvature);
        parlens_future(double) residual = sum_of(parts, blocks, count);
        for (int i = 0; i < count; i++)
            parlens_call(turn_block, blocks[i], residual);
        squared = parlens_get(residual);
    }
    for (int i = 0; i < count; i++)
        parts[i] = parlens_call(finish, blocks[i]);
    print_result(iterations, parlens_get(sum_of(parts, blocks, count)));
    free(links);
}
