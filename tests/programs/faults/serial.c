/* Computes, copies its input to its output, and exits with the status in its argument. */
#include "common.h"

static NAMED void compute(void)
{
    WORK(0.05);
}

int main(int argc, char **argv)
{
    compute();
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
