/* Copies within the kernel, prints to a descriptor, and puts letters back. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int results;

/* To a pipe, which is not counted. */
static void show(long result)
{
    dprintf(results, "%ld %d\n", result, errno);
    errno = 0;
}

#define SHOW(call) (errno = 0, show(call))

static int create(const char *name)
{
    return open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static void copy(void)
{
    int file = create("printed");
    int ends[2];
    SHOW(dprintf(file, "%d", 12345));
    SHOW(sendfile(create("sent"), file, &(off_t){0}, 100));
    SHOW(copy_file_range(file, &(off_t){0}, create("copied"), NULL, 100, 0));
    SHOW(pipe(ends));
    SHOW(splice(file, &(off_t){0}, ends[1], NULL, 100, 0));
    SHOW(write(create("still there (deleted)"), "x", 1));
}

static void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SHOW(vprintf(format, arguments));
    va_end(arguments);
}

static void use_standard_streams(void)
{
    char word[10];
    SHOW(write(create("input"), "12 34 56", 8));
    SHOW(freopen("input", "r", stdin) && freopen("output", "w", stdout));
    SHOW(ungetc(getchar(), stdin));
    SHOW(scanf("%9s", word));
    while (ungetc(getc(stdin), stdin) != EOF)
        SHOW(getchar());
    say("%d", 123);
}

/* Some rows cross the end of the buffer by more than one number. */
static void scan_numbers(void)
{
    FILE *file = fopen("numbers", "w+");
    for (int i = 0; i < 1000; i++)
        fprintf(file, "%100d %106d\n", i, i);
    rewind(file);
    int first;
    int second;
    long sum = 0;
    while (fscanf(file, "%d %d", &first, &second) == 2)
        sum += first + second;
    SHOW(sum);
}

static void open_a_name_without_an_end(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, 4096, PROT_NONE);
    pages[4095] = '/';
    SHOW(open(pages + 4095, O_RDONLY));
}

int main(void)
{
    results = dup(STDOUT_FILENO);
    copy();
    use_standard_streams();
    scan_numbers();
    open_a_name_without_an_end();
    return 0;
}
