/* product [N]: multiplies two matrices of N x N. */
#include <stdio.h>
#include <stdlib.h>

static void multiply(int n, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 300;
    size_t size = (size_t)n * (size_t)n;
    double *a = calloc(3 * size + 1, sizeof *a);
    for (size_t i = 0; i < 2 * size; i++)
        a[i] = (double)(i % 7);
    multiply(n, a, a + size, a + 2 * size);
    printf("%.0f\n", a[2 * size + size / 2]);
    free(a);
    return 0;
}
