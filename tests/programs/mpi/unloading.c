/* Spends its time in the destructors of a library, below code that has no unwind tables. With
 * -DLIBRARY it is that library. */
#include <dlfcn.h>
#include <stdlib.h>

#ifdef LIBRARY
static void tidy_up(void)
{
    for (volatile int i = 0; i < 100000000; i++)
        continue;
}

__attribute__((constructor)) static void set_up(void)
{
    atexit(tidy_up);
}
#else
int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    return !library || dlclose(library);
}
#endif
