/* A library for Python, whose thread writes while the interpreter shuts down. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void write_for_ever(void);
void reuse_memory(void);

void write_for_ever(void)
{
    int file = open("endless", O_WRONLY | O_CREAT, 0600);
    while (pwrite(file, "x", 1, 0) == 1)
        usleep(100);
}

void reuse_memory(void)
{
    static void *volatile kept;
    for (size_t i = 0; i < 20000; i++) {
        size_t size = 200 + i % 1000;
        kept = memset(malloc(size), 0x48, size);
    }
    usleep(50000);
}
