/* fractal [N]: the area of Mandelbrot's set, from N x N points. Its rows are very uneven. */
#include <stdio.h>
#include <stdlib.h>

enum {
    PATIENCE = 300
};

static int is_inside(double a, double b)
{
    double x = 0;
    double y = 0;
    for (int i = 0; i < PATIENCE; i++) {
        double next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
        if (x * x + y * y > 4)
            return 0;
    }
    return 1;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 400;
    long inside = 0;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            inside += is_inside(2.5 * column / n - 2, 1.25 * row / n);
    printf("%.5f\n", 6.25 * (double)inside / n / n);
    return 0;
}
