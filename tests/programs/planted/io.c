/* A log is written one number at a time, without a buffer. */
#include "planted.h"

enum {
    NUMBERS = 10000
};

static int numbers[NUMBERS];

static NAMED void write_log(FILE *log)
{
    size_t count = fixed ? NUMBERS : 1;
    for (size_t i = 0; i < NUMBERS; i += count)
        sink = (double)fwrite(&numbers[i], sizeof *numbers, count, log); /* @fault io write_log */
}

static void step(int number)
{
    static FILE *log;
    if (number == 0 && (log = tmpfile()))
        setvbuf(log, NULL, _IONBF, 0);
    work(10);
    if (log)
        write_log(log);
    agree();
}
