/* stages N: the first loop has the most operations, and the second takes far more time. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    double *values = calloc((size_t)n + 1, sizeof *values);
    for (int i = 0; i < n; i++) /* @many */
        for (int k = 0; k < 16; k++)
            values[i] += k;
    for (int i = 0; i < n; i++) /* @slow */
        values[i] = jn(90, values[i] + i % 7);
    for (int i = 1; i < n; i++)
        values[i] += values[i - 1];
    printf("%g\n", values[n / 2]);
    free(values);
    return 0;
}
