/* Variables of every sort. It prints those that a client may have changed. */
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <parlens.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct particle {
    double x[3];
    float mass;
    unsigned charged : 1;
    int spin : 3;
    struct particle *next;
};

struct {
    int cells[8];
    char name[12];
    union {
        int32_t word;
        uint8_t bytes[4];
    };
} grid = {{10, 11, 12, 13, 14, 15, 16, 17}, "coarse", {0x04030201}};

struct particle particles[3] = {{{1, 2, 3}, 0.5F, 1, -2, &particles[1]},
                                {{4, 5, 6}, 1.5F, 0, 3, &particles[2]},
                                {{7, 8, 9}, 2.5F, 1, 0, NULL}};
short matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
const char *title = "a \"title\"";
const int limit = 7;
bool verbose = true;
uint8_t tiny = 200;
long double wide = 1.25L;
double complex wave = 1 + 2 * I;
double *heap, *nothing, *wild = (double *)0x10000000000;
_Thread_local int own = 5;
int shadowed = 1;
enum {
    RED,
    GREEN
} colour = GREEN;

static __attribute__((noinline)) int inner(int n, double (*table)[n], volatile int shadowed_too)
{
    static volatile int calls;
    volatile int shadowed = 2;
    int unused = rand(); // NOLINT
    (void)unused;
    calls++;
    errno = EDOM;
    feclearexcept(FE_ALL_EXCEPT);
    parlens_point("inner");
    if (errno != EDOM || fetestexcept(FE_ALL_EXCEPT))
        puts("the point has changed errno or the floating-point flags");
    return shadowed + shadowed_too + (int)table[1][n - 1];
}

int main(int argc, char **argv)
{
    (void)argv;
    volatile double outer = 2.5;
    int secret = 41;
    double knob = 3;
    int n = argc + 2;
    double table[2][n];
    heap = calloc(9, sizeof *heap);
    for (int i = 0; i < 2 * n; i++)
        table[i / n][i % n] = heap[i] = i;
    parlens_variable("answer", &secret, PARLENS_INT, 1, PARLENS_READ_ONLY);
    parlens_variable("dial", &knob, PARLENS_DOUBLE, 1, PARLENS_WRITABLE);
    int sum = 0;
    for (int step = 0; step < 3; step++)
        sum += inner(n, table, step);
    printf("%d %g %g %d %s %g %d %Lg %d\n", sum, outer, knob, grid.cells[3], grid.name,
           particles[2].mass, matrix[1][2], wide, own);
    return 0;
}
