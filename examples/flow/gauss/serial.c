#include "kernel.h"

int main(int argc, char **argv)
{
    int order = read_order(argc, argv);
    struct block block = make_block(order, 1, 0);
    struct triangle triangle = make_triangle(order);
    find_candidate(&block, NULL, 0, row_in(&triangle, 0));
    for (int column = 1; column < order; column++) {
        const double *pivot = row_in(&triangle, column - 1);
        remove_pivot(&block, pivot);
        find_candidate(&block, pivot, column, row_in(&triangle, column));
        eliminate(&block, pivot, column - 1, 1, block.count);
    }
    double *x = allocate((size_t)order, sizeof *x);
    substitute_back(&triangle, x);
    print_solution(x, order);
    free(x);
    free(triangle.entries);
    free_block(&block);
}
