/* Loads each plug-in that is named, and asks each for a different number of threads. */
#include <dlfcn.h>

#include "../faults/common.h"

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        for (int i = 1; i < argc; i++) {
            void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
            CHECK(plugin);
            int (*count_threads)(int) = (int (*)(int))dlsym(plugin, "count_threads");
            CHECK(count_threads(i + 1) == i + 1);
        }
    }
    puts("ok");
    return 0;
}
