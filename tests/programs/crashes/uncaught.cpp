// An exception that nothing catches.
#include <stdexcept>

__attribute__((noinline)) static void fail(int count)
{
    if (count)
        throw std::runtime_error("no luck"); // @throw
}

int main(int argc, char **) // NOLINT(bugprone-exception-escape)
{
    fail(argc);
    return 0;
}
