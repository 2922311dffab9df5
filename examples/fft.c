/* A two-dimensional Fourier transform in OpenSHMEM, of an N by N matrix whose rows are dealt out to
 * the PEs in turn.
 *
 *     oshrun -n 2 fft blocking|nonblocking [N [STEPS]]
 *
 * `blocking` has a fault for Parlens to find. Its transpose fetches a block, works on it, and only
 * then asks for the next. A get waits while its target works, and the PEs that were served first
 * wait at the barrier. `nonblocking` asks for all blocks at once. That matters only where a get
 * needs its target's help; on one host, give oshrun `-x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo`. */
#include <complex.h>
#include <math.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DEFAULT_N = 1024,
    DEFAULT_STEPS = 40,
    LARGEST_N = 1 << 15
};

struct matrix {
    int me, pes;
    size_t n, rows;           /* this PE has `rows` rows of `n` cells */
    double complex *strip;    /* those rows: me, me + pes, me + 2 pes, ... */
    double complex *outgoing; /* symmetric: the strip, cut into a square block for each PE */
    double complex *incoming; /* a block from each PE */
    double complex *roots;    /* exp(-2 pi i k / n) for k < n / 2 */
    size_t *reversed;         /* k with its bits in reverse order, for k < n */
};

/* Cooley and Tukey's radix-2 butterflies: merges transforms of `from` cells each into one of `to`
 * cells. */
static void merge(const struct matrix *m, double complex *cells, size_t from, size_t to)
{
    for (size_t half = from; half < to; half *= 2) {
        size_t stride = m->n / (2 * half);
        for (double complex *low = cells; low < cells + to; low += 2 * half)
            for (size_t k = 0; k < half; k++) {
                double complex turned = low[half + k] * m->roots[k * stride];
                low[half + k] = low[k] - turned;
                low[k] += turned;
            }
    }
}

static void transform_rows(struct matrix *m)
{
    for (size_t i = 0; i < m->rows; i++) {
        double complex *row = &m->strip[i * m->n];
        for (size_t k = 0; k < m->n; k++)
            if (k < m->reversed[k]) {
                double complex cell = row[k];
                row[k] = row[m->reversed[k]];
                row[m->reversed[k]] = cell;
            }
        merge(m, row, 1, m->n);
    }
}

static double complex *block(const struct matrix *m, double complex *blocks, int pe)
{
    return &blocks[pe * m->rows * m->rows];
}

/* The columns are dealt out as the rows are. */
static void cut_into_blocks(struct matrix *m)
{
    for (int pe = 0; pe < m->pes; pe++)
        for (size_t i = 0; i < m->rows; i++)
            for (size_t j = 0; j < m->rows; j++)
                block(m, m->outgoing, pe)[i * m->rows + j] = m->strip[i * m->n + j * m->pes + pe];
}

/* Turns the columns of a block into parts of rows, and transforms those parts. */
static void absorb_block(struct matrix *m, int pe)
{
    const double complex *cells = block(m, m->incoming, pe);
    for (size_t j = 0; j < m->rows; j++) {
        double complex *row = &m->strip[j * m->n];
        for (size_t i = 0; i < m->rows; i++)
            row[m->reversed[i * m->pes + pe]] = cells[i * m->rows + j];
        merge(m, &row[m->reversed[pe]], 1, m->rows);
    }
}

static void transpose(struct matrix *m, bool blocking)
{
    const double complex *mine = block(m, m->outgoing, m->me);
    size_t bytes = m->rows * m->rows * sizeof *mine;
    cut_into_blocks(m);
    shmem_barrier_all(); /* all blocks are ready */
    if (blocking) {
        for (int pe = 0; pe < m->pes; pe++) {
            shmem_getmem(block(m, m->incoming, pe), mine, bytes, pe);
            absorb_block(m, pe);
        }
    } else {
        for (int pe = 0; pe < m->pes; pe++)
            shmem_getmem_nbi(block(m, m->incoming, pe), mine, bytes, pe);
        shmem_quiet();
        for (int pe = 0; pe < m->pes; pe++)
            absorb_block(m, pe);
    }
    shmem_barrier_all(); /* all blocks have been read */
}

/* Leaves the conjugate of the transform, transposed and divided by n. That makes it its own
 * inverse. */
static void transform(struct matrix *m, bool blocking)
{
    transform_rows(m);
    transpose(m, blocking);
    for (size_t i = 0; i < m->rows; i++)
        merge(m, &m->strip[i * m->n], m->rows, m->n);
    for (size_t k = 0; k < m->rows * m->n; k++)
        m->strip[k] = conj(m->strip[k]) / (double)m->n;
}

/* The place in the whole matrix of a cell of the strip. */
static size_t place(const struct matrix *m, size_t k)
{
    return (k / m->n * m->pes + m->me) * m->n + k % m->n;
}

static double complex first_value(size_t place)
{
    return (double)(place % 17) / 17 + (double)(place % 29) / 29 * I;
}

static double sum_over_pes(double term)
{
    static double mine, sum, scratch[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    static long sync[SHMEM_REDUCE_SYNC_SIZE];
    for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++)
        sync[i] = SHMEM_SYNC_VALUE;
    mine = term;
    shmem_barrier_all();
    shmem_double_sum_to_all(&sum, &mine, 1, 0, 0, shmem_n_pes(), scratch, sync);
    shmem_barrier_all();
    return sum;
}

/* Weighted by place, so that a misplaced cell changes it. */
static double checksum(const struct matrix *m)
{
    double sum = 0;
    for (size_t k = 0; k < m->rows * m->n; k++)
        sum += (creal(m->strip[k]) + cimag(m->strip[k])) * (double)(1 + place(m, k) % 101);
    return sum_over_pes(sum);
}

/* The root mean square of how far the cells are from their first values. */
static double drift(const struct matrix *m)
{
    double sum = 0;
    for (size_t k = 0; k < m->rows * m->n; k++) {
        double complex change = m->strip[k] - first_value(place(m, k));
        sum += creal(change * conj(change));
    }
    return sqrt(sum_over_pes(sum)) / (double)m->n;
}

static void matrix_init(struct matrix *m, size_t n)
{
    *m = (struct matrix){.me = shmem_my_pe(), .pes = shmem_n_pes(), .n = n};
    m->rows = n / m->pes;
    size_t bytes = m->rows * n * sizeof *m->strip;
    m->strip = malloc(bytes);
    m->outgoing = shmem_malloc(bytes);
    m->incoming = malloc(bytes);
    m->roots = malloc(n / 2 * sizeof *m->roots);
    m->reversed = calloc(n, sizeof *m->reversed);
    if (!m->strip || !m->outgoing || !m->incoming || !m->roots || !m->reversed) {
        fprintf(stderr, "fft: out of memory; lower N or raise SHMEM_SYMMETRIC_HEAP_SIZE\n");
        shmem_global_exit(1);
        abort();
    }
    for (size_t k = 0; k < n / 2; k++)
        m->roots[k] = cexp(-2 * M_PI * I * (double)k / (double)n);
    for (size_t k = 1; k < n; k++)
        m->reversed[k] = m->reversed[k / 2] / 2 + k % 2 * (n / 2);
    for (size_t k = 0; k < m->rows * n; k++)
        m->strip[k] = first_value(place(m, k));
}

static void matrix_deinit(struct matrix *m)
{
    free(m->reversed);
    free(m->roots);
    free(m->incoming);
    shmem_free(m->outgoing);
    free(m->strip);
}

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Each step goes there and back. Returns whether the matrix came back. */
static bool run(bool blocking, size_t n, long steps)
{
    struct matrix m;
    matrix_init(&m, n);
    transform(&m, blocking);
    double sum = checksum(&m);
    transform(&m, blocking);

    double start = seconds();
    for (long step = 0; step < steps; step++) {
        transform(&m, blocking);
        transform(&m, blocking);
    }
    double elapsed = seconds() - start;

    double error = drift(&m);
    bool right = error < 1e-9;
    if (m.me == 0)
        printf("checksum %.10g\nerror %.1e (%s)\nseconds %.6f\n", sum, error,
               right ? "right" : "wrong", elapsed);
    matrix_deinit(&m);
    return right;
}

int main(int argc, char **argv)
{
    shmem_init();
    bool blocking = argc > 1 && strcmp(argv[1], "blocking") == 0;
    bool nonblocking = argc > 1 && strcmp(argv[1], "nonblocking") == 0;
    long n = argc > 2 ? strtol(argv[2], NULL, 10) : DEFAULT_N;
    long steps = argc > 3 ? strtol(argv[3], NULL, 10) : DEFAULT_STEPS;
    bool fits = n >= 2 && n <= LARGEST_N && (n & (n - 1)) == 0 && n % shmem_n_pes() == 0;
    int status = 2;
    if ((blocking || nonblocking) && fits && steps > 0)
        status = run(blocking, n, steps) ? 0 : 1;
    else if (shmem_my_pe() == 0)
        fprintf(stderr,
                "usage: fft blocking|nonblocking [N [STEPS]]\n"
                "N and the number of PEs are powers of two, with PEs <= N <= %d.\n",
                LARGEST_N);
    shmem_finalize();
    return status;
}
