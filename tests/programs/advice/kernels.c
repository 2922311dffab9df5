/* kernels NAME N: algorithms whose work and span are known. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double *a, *b, *c;

static double vector_add(int n)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
    return c[n - 1];
}

static double vector_sum(int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i];
    return sum;
}

static double halves(const double *values, int n)
{
    return n == 1 ? *values : halves(values, n / 2) + halves(values + n / 2, n - n / 2);
}

static double tree_sum(int n)
{
    return halves(a, n);
}

static double matrix_product(int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
    return c[0];
}

static double wavefront(int n)
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            a[i * n + j] = (a[(i - 1) * n + j] + a[i * n + j - 1]) / 2;
    return a[n * n - 1];
}

static double prefix_sum(int n)
{
    for (int i = 1; i < n; i++)
        a[i] += a[i - 1];
    return a[n - 1];
}

static double fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void sort(double *values, double *spare, int n)
{
    if (n < 2)
        return;
    int half = n / 2;
    sort(values, spare, half);
    sort(values + half, spare + half, n - half);
    for (int i = 0, left = 0, right = half; i < n; i++)
        spare[i] = right == n || (left < half && values[left] <= values[right]) ? values[left++]
                                                                                : values[right++];
    memcpy(values, spare, (size_t)n * sizeof *values);
}

static double merge_sort(int n)
{
    sort(a, c, n);
    return a[n / 2];
}

/* Each iteration waits for the last only if reusing `c` counts. */
static double reuse(int n)
{
    for (int i = 0; i < n; i++) {
        c[0] = a[i];
        b[i] = c[0];
    }
    return b[0];
}

int main(int argc, char **argv)
{
#define KERNEL(name) \
    {                \
#name, name  \
    }
    const struct {
        const char *name;
        double (*run)(int n);
    } kernels[] = {KERNEL(vector_add),     KERNEL(vector_sum), KERNEL(tree_sum),
                   KERNEL(matrix_product), KERNEL(wavefront),  KERNEL(prefix_sum),
                   KERNEL(fibonacci),      KERNEL(merge_sort), KERNEL(reuse)};
    if (argc != 3)
        return 2;
    int n = (int)strtol(argv[2], NULL, 10);
    size_t size = (size_t)n * (n > 128 ? 1 : (size_t)n);
    a = calloc(size, sizeof *a);
    b = calloc(size, sizeof *b);
    c = calloc(size, sizeof *c);
    for (size_t i = 0; i < size; i++)
        a[i] = b[i] = (double)(i * 2654435761 % 10007);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (strcmp(kernels[i].name, argv[1]) == 0)
            printf("%g\n", kernels[i].run(n));
    return 0;
}
