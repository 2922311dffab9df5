/* Each short row gets a parallel region of its own, where one for all rows would do. */
#include "main.h"

enum {
    ROWS = 20000,
    COLUMNS = 16
};

/* Each thread has half of a row, and its cells are in cache lines of their own. */
static _Alignas(64) double cells[2][ROWS][COLUMNS / 2];

static inline void relax_half_row(int half, int row)
{
    for (int column = 0; column < COLUMNS / 2; column++)
        cells[half][row][column] = cells[half][row][column] * 0.5 + 1;
}

static NAMED void relax(void)
{
    int count = fixed ? ROWS : 1;
    for (int first = 0; first < ROWS; first += count)
#pragma omp parallel num_threads(2) /* @fault fine_grain relax */
        for (int row = first; row < first + count; row++)
            relax_half_row(omp_get_thread_num(), row);
}

static NAMED void advance(void)
{
    work(8);
}

static void step(void)
{
#pragma omp parallel num_threads(2)
    advance();
    relax();
}
