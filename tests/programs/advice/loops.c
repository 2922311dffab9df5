/* Loops with known verdicts, which their marks give. All figures are whole numbers, so that the
 * order of a sum changes nothing. */
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 600,
    M = 24
};

struct link {
    struct link *next;
    long value;
};

double elsewhere(double x); /* plain.c, which is not instrumented */

static double a[N], b[N], grid[M][M], other[M][M];
static int shuffled[N], repeating[N];
static long calls;
static double scratch;
static jmp_buf escape;

static void show(const double *values, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) /* @reduction +:sum */
        sum += fmod(values[i], 1000) * (i + 1);
    printf("%.0f\n", sum);
}

static void reset(void)
{
    show(a, N);
    show(b, N);
    for (int i = 0; i < N; i++) { /* @parallel */
        a[i] = i * 37 % 101;
        b[i] = i * 11 % 53 + 1;
        shuffled[i] = i * 7 % N;
        repeating[i] = i * i % 10;
    }
}

static void elements(void)
{
    for (int i = 0; i < N; i++) /* @parallel */
        a[i] = 2 * a[i] + b[i];
    for (int i = N - 1; i >= 0; i--) /* @parallel */
        b[i] += a[i];
    for (int i = 1; i < N; i += 2) /* @parallel */
        a[i] = a[i - 1];
    for (int i = 0; i < N / 2; i++) /* @parallel */
        a[i] = a[i + N / 2];
    for (int i = 0; i < N; i++) /* @parallel */
        a[shuffled[i]] += b[i];
    for (double *p = a; p < a + N; p++) /* @parallel */
        *p += 1;
    for (int i = 0; i < N; i++) { /* @parallel */
        if (repeating[i] > 4)
            continue;
        b[i] = floor(sqrt(a[i]));
    }
}

static void recurrences(void)
{
    for (int i = 1; i < N; i++) /* @serial a flow 1 */
        a[i] += a[i - 1];
    for (int i = 7; i < N; i++) /* @serial b flow 7 */
        b[i] = b[i - 7] + 1;
    for (int i = 0; i < N - 3; i++) /* @serial a anti 3 */
        a[i] = a[i + 3] * 2;
    for (int i = 0; i < N; i++) /* @serial a output */
        a[repeating[i]] = b[i];
    for (int i = 0; i < N; i++) /* @serial a */
        a[i] = a[N - 1 - i] + 1;
    for (int i = 0; i < N; i++) /* @serial a flow */
        a[i] = a[5] + (i == 5);
    for (int i = 0; i < N; i++) /* @serial b flow 400 */
        b[i] = i == 500 ? b[100] : i;
    double previous = 0;
    for (int i = 0; i < N; i++) { /* @serial previous flow 1 */
        b[i] = a[i] - previous;
        previous = a[i];
    }
    int kept = 0;
    for (int i = 0; i < N; i++) /* @serial kept */
        if (repeating[i] == 1)
            b[kept++] = a[i];
}

static void temporaries(void)
{
    double t;
    int j;
    for (int i = 0; i < N; i++) { /* @parallel private(t) */
        t = a[i];
        a[i] = b[i];
        b[i] = t;
    }
    double last = 0;
    for (int i = 0; i < N; i++) { /* @parallel lastprivate(last) */
        last = a[i] + 1;
        b[i] = last * 2;
    }
    double found = 0;
    for (int i = 0; i < N; i++) /* @serial found output */
        if (repeating[i] == 6)
            found = a[i];
    double row[8];
    for (int i = 0; i < N; i++) { /* @parallel private(j, row) */
        for (j = 0; j < 8; j++)   /* @parallel */
            row[j] = a[i] + j;
        b[i] = row[i % 8];
    }
    double table[2] = {5, 0};
    for (int i = 0; i < N; i++) { /* @parallel firstprivate(table) */
        table[1] = a[i];
        b[i] += table[i % 2];
    }
    for (int i = 0; i < N; i++) { /* @parallel */
        double own[4] = {a[i], b[i]};
        a[i] = own[i % 4];
    }
    for (j = 0; j < N - 1; j++) /* @parallel lastprivate(j) */
        a[j] += 3;
    int k = 0;
    for (int i = 0; i < N / 2; i++) { /* @parallel linear(k:2) */
        b[k] = a[i];
        k += 2;
    }
    printf("%.0f %.0f %d %d\n", last, found, j, k);
}

static void reductions(void)
{
    double sum = 3;
    double product = 1;
    double most = -1;
    double least = 1e9;
    long count = 0;
    unsigned bits = 0;
    for (int i = 0; i < N; i++) /* @reduction +:sum */
        sum += a[i] * b[i];
    for (int i = 0; i < N; i++) /* @reduction +:sum */
        sum = b[i] + sum - a[i];
    for (int i = 0; i < 40; i++) /* @reduction *:product */
        product *= 1 + i % 2;
    for (int i = 0; i < N; i++) /* @reduction max:most */
        if (a[i] > most)
            most = a[i];
    for (int i = 0; i < N; i++) /* @reduction min:least */
        least = b[i] < least ? b[i] : least;
    for (int i = 0; i < N; i++) { /* @reduction +:count) reduction(max:most */
        most = fmax(most, a[i] + b[i]);
        if (a[i] > 50)
            count++;
    }
    for (int i = 0; i < N; i++) /* @reduction ^:bits */
        bits ^= (unsigned)shuffled[i] * 77;
    double bins[10] = {0};
    for (int i = 0; i < N; i++) /* @reduction +:bins */
        bins[repeating[i]] += b[i];
    double *through = b;
    for (int i = 0; i < N; i++) /* @reduction omp atomic */
        through[repeating[i]] += a[i];
    for (int i = 0; i < N; i++) /* @reduction omp critical */
        through[repeating[i]] = through[repeating[i]] + a[i] - 1;
    double _Complex z = 0;
    for (int i = 0; i < N; i++) /* @reduction +:z */
        z += __builtin_complex(a[i], b[i]);
    printf("%.0f %.0f\n", __real__ z, __imag__ z);
    show(bins, 10);
    printf("%.0f %.0f %.0f %.0f %ld %u\n", sum, product, most, least, count, bits);
}

static void false_reductions(void)
{
    double sum = 0;
    double most = -1;
    long hash = 0;
    int place = 0;
    for (int i = 0; i < N; i++) { /* @serial sum */
        sum += a[i];
        b[i] = sum;
    }
    for (int i = 0; i < N; i++) /* @serial hash flow 1 */
        hash = (hash * 31 + shuffled[i]) % 1009;
    for (int i = 0; i < N; i++) /* @serial sum flow 1 */
        sum = a[i] - sum;
    for (int i = 0; i < 20; i++) { /* @serial sum */
        sum += a[i];
        sum *= 2;
    }
    for (int i = 0; i < N; i++) { /* @serial sum */
        if (i % 50 == 0)
            sum = 0;
        sum += a[i];
    }
    for (int i = 0; i < N; i++) { /* @serial most */
        if (a[i] > most) {
            most = a[i];
            place = i;
        }
    }
    for (int i = 0; i < N; i++) /* @serial sum */
        if (sum < 5000)
            sum += a[i];
    for (int i = 0; i < N; i++) /* @serial hash flow 1 */
        hash = (unsigned char)(hash + shuffled[i]);
    for (int i = 0; i < N; i++) { /* @serial place flow 1 */
        a[i] = place;
        place = (unsigned char)(place + 50);
    }
    printf("%.0f %ld %d\n", sum, hash, place);
}

static void nests(void)
{
    for (int i = 0; i < M; i++)     /* @parallel */
        for (int j = 0; j < M; j++) /* @parallel */
            grid[i][j] = a[i * M + j];
    for (int i = 1; i < M; i++)     /* @serial grid flow 1 */
        for (int j = 0; j < M; j++) /* @parallel */
            grid[i][j] += grid[i - 1][j];
    for (int i = 0; i < M; i++)     /* @parallel */
        for (int j = 1; j < M; j++) /* @serial grid flow 1 */
            grid[i][j] = fmod(grid[i][j - 1] + j, 17);
    for (int i = 0; i < M; i++) {     /* @parallel */
        for (int j = 0; j < M; j++) { /* @parallel */
            double dot = 0;
            for (int k = 0; k < M; k++) /* @reduction +:dot */
                dot += grid[i][k] * grid[k][j];
            other[i][j] = dot;
        }
    }
    for (int i = 0; i < M; i++) {     /* @parallel */
        for (int j = 0; j < i; j++) { /* @parallel */
            double t = other[i][j];
            other[i][j] = other[j][i];
            other[j][i] = t;
        }
    }
    double total = 0;
    for (int step = 0; step < 3; step++) { /* @serial */
        for (int i = 1; i < N - 1; i++)    /* @parallel */
            b[i] = a[i - 1] + a[i + 1];
        memcpy(a, b, sizeof a);
    }
    for (int i = 0; i < M; i++)     /* @reduction +:total */
        for (int j = 0; j < M; j++) /* @reduction +:total */
            total += other[i][j] * (i + 1);
    printf("%.0f\n", total);
}

static double with_stack(double x)
{
    double parts[3] = {x, x + 1, 0};
    double *end = &parts[2];
    *end = parts[0] * parts[1];
    return parts[2];
}

static double with_heap(double x)
{
    double *parts = calloc(2, sizeof *parts);
    parts[0] += x;
    parts[1] = parts[0] + 1;
    x = parts[1];
    free(parts);
    return x;
}

static double with_global(double x)
{
    scratch = x * 2;
    return scratch + 1;
}

static double from_global(void)
{
    return scratch + 1;
}

static double numbered(void)
{
    return (double)++calls;
}

static void shift(double *to, const double *from, int count)
{
    for (int i = 0; i < count; i++) /* @serial flow 1 */
        to[i] = from[i] + 1;
}

static long factorial(long n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

static void calling(void)
{
    for (int i = 0; i < N; i++) /* @parallel */
        a[i] = with_stack(b[i]);
    for (int i = 0; i < N; i++) /* @parallel */
        b[i] = with_heap(a[i]);
    for (int i = 0; i < N; i++) /* @parallel */
        a[i] += (double)factorial(i % 6);
    for (int i = 0; i < N; i++) /* @serial scratch */
        a[i] = with_global(a[i]);
    for (int i = 0; i < N; i++) /* @serial calls flow 1 */
        b[i] += numbered();
    for (int i = 0; i < N; i++) { /* @serial scratch */
        scratch = b[i];
        b[i] = from_global();
    }
    for (int i = 0; i < N; i++) { /* @serial kept */
        static double kept;
        kept = a[i];
        a[i] = 2 * kept;
    }
    shift(a, b, N);
    shift(a + 1, a, N - 1);
    for (int i = 0; i < N; i++) /* @serial elsewhere */
        a[i] = elsewhere(a[i]);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void libraries(void)
{
    for (int i = 0; i < M; i++) /* @parallel */
        memcpy(other[i], grid[i], sizeof grid[i]);
    for (int i = 1; i < M; i++) /* @serial other flow 1 */
        memmove(other[i], other[i - 1], sizeof other[i]);
    for (int i = 0; i < M; i++) /* @serial output */
        memset(&grid[0][i], 0, 2 * sizeof grid[0][i]);
    for (int i = 0; i < 3; i++) /* @serial file */
        printf("%.0f\n", other[i + 1][i]);
    for (int i = 0; i < N; i++) /* @serial state */
        a[i] = (double)(random() % 100);
    char text[32];
    for (int i = 0; i < N; i++) { /* @parallel private(text) */
        snprintf(text, sizeof text, "%d", i * i);
        b[i] = (double)strlen(text);
    }
    for (size_t i = 0; i < 4; i++) /* @serial */
        qsort(a + 50 * i, 100, sizeof *a, by_value);
}

static void exits(void)
{
    static struct link links[N];
    for (int i = 0; i < N; i++) /* @parallel */
        links[i] = (struct link){i + 1 < N ? &links[i + 1] : NULL, i};
    for (struct link *link = links; link; link = link->next) /* @serial link flow 1 */
        link->value *= 2;
    for (int i = 0; i < N; i++) { /* @serial early */
        if (links[i].value > 700)
            break;
        a[i] = 1;
    }
    for (int i = 0; i < (int)b[0]; i++) /* @serial never */
        a[i] = 7;
    if (setjmp(escape))
        return;
    for (int i = 0; i < N; i++) { /* @serial */
        if (i == 300)
            longjmp(escape, 1);
        b[i] = 2;
    }
}

int main(void)
{
    void (*const groups[])(void) = {elements,   recurrences,      temporaries,
                                    reductions, false_reductions, nests,
                                    calling,    libraries,        exits};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) { /* @serial */
        reset();
        groups[i]();
    }
    reset();
    return 0;
}
