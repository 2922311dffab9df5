/* Uses files in every way, and prints what came of each call. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../functions/common.h"

static char block[100000];

#define SHOW(call) (errno = 0, sink = (long)(call), printf("%s %ld %d\n", #call, sink, errno))

static NAMED void with_descriptors(void)
{
    int file = open("plain.bin", O_RDWR | O_CREAT, 0640);
    for (int i = 0; i < 10; i++)
        SHOW(write(file, block, 1000)); /* @write */
    SHOW(pwrite(file, block, 500, 10000));
    SHOW(writev(file, (struct iovec[]){{block, 7}, {block, 8}}, 2));
    SHOW(fsync(file));
    SHOW(pread(file, block, sizeof block, 10400));
    int copy = dup(file);
    SHOW(close(file));
    SHOW(lseek(copy, 0, SEEK_SET));
    SHOW(read(copy, block, 300));
    SHOW(close(copy));
    SHOW(open("missing/file", O_RDONLY));
    SHOW(read(copy, block, 1));
    /* These take the numbers that the file had. */
    int ends[2];
    SHOW(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    SHOW(write(ends[0], block, 50));
    SHOW(read(ends[1], block, 50));
}

static NAMED void write_text(const char *name, int lines)
{
    FILE *file = fopen(name, "w");
    for (int i = 0; i < lines; i++) {
        fprintf(file, "%5d ", i);
        fputs(block, file);
        fputc('\n', file);
    }
    fclose(file);
}

static NAMED void with_streams(void)
{
    strcpy(block, "abc");
    write_text("short, \"odd\".txt", 10);
    write_text("long.txt", 20000);
    FILE *file = fopen("long.txt", "r");
    char *line = NULL;
    size_t size = 0;
    int number;
    while (fscanf(file, "%d", &number) == 1 && fgetc(file) == ' ' &&
           getline(&line, &size, file) > 0 && fgets(block, 100, file))
        sink += number + (long)strlen(line);
    SHOW(fclose(file));
    free(line);

    FILE *files[] = {fopen("even.bin", "w+"), fopen("odd.bin", "w+")};
    for (long i = 0; i < 100000; i++)
        fwrite(&i, sizeof i, 1, files[i % 3 == 0]);
    rewind(files[0]);
    SHOW(fread(block, 1, sizeof block, files[0]));
    char text[20];
    FILE *in_memory = fmemopen(text, sizeof text, "w");
    SHOW(fprintf(in_memory, "%d", 42));
}

int main(void)
{
    with_descriptors();
    with_streams();
    return 0;
}
