#include "kernel.h"

int main(int argc, char **argv)
{
    check_usage(argc, argv);
    struct block block = read_block(argv[1], 1, 0);
    int iterations = 0;
    for (; goes_on(block.order, iterations, block.squared_residual); iterations++)
        turn(&block, advance(&block, multiply(&block)));
    print_result(iterations, finish_block(&block));
}
