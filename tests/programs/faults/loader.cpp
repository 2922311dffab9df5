// Loads plug-ins from its own directory, allocates and throws: all take locks in the C library.
#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <thread>

#include "common.h"

// Returns the address that the plug-in had.
static void *use_plugin(const char *name, double seconds)
{
    void *library = dlopen(name, RTLD_NOW);
    CHECK(library);
    void *enter = dlsym(library, "enter");
    CHECK(enter && reinterpret_cast<int (*)(double)>(enter)(seconds) == 1);
    CHECK(dlclose(library) == 0);
    return enter;
}

static void plugins()
{
    // The name without a path is found through this program's run path.
    void *first = use_plugin("$ORIGIN/libfirst.so", 0.1);
    void *second = use_plugin("libsecond.so", 0.1);
    puts(first == second ? "one address" : "two addresses");
}

struct guard {
    int &destroyed;
    ~guard()
    {
        destroyed++;
    }
};

static NAMED void throw_past_guard(int &destroyed)
{
    [[maybe_unused]] guard held{destroyed};
    throw std::runtime_error(std::string(5000, 'x'));
}

static NAMED void churn()
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.3;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
        use_plugin("libfirst.so", 0);
        for (int i = 0; i < 10; i++) {
            int destroyed = 0;
            try {
                throw_past_guard(destroyed);
            } catch (const std::runtime_error &) {
                destroyed += 10;
            }
            CHECK(destroyed == 11);
        }
    }
}

static void locks()
{
    std::thread other(churn);
    churn();
    other.join();
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"plugins", plugins}, {"locks", locks}, {}};
    return play(scenarios, argc, argv);
}
