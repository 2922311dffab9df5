/* Exceptions pass through functions with probes, and their destructors run. */
#include <stdexcept>
#include <vector>

#include "common.h"

namespace physics
{

struct guard {
    NAMED ~guard()
    {
        printf("released\n");
    }
};

template <typename number> struct cell {
    number value;
    NAMED number energy(int step) const
    {
        if (step % 3 == 0)
            throw std::runtime_error("step");
        return value * step;
    }
};

NAMED double advance(int step)
{
    guard held;
    return cell<double>{1.5}.energy(step) + 1;
}

NAMED void recover()
{
    sink = sink + 1;
}

inline int inlined(int step)
{
    return step + 1;
}

} // namespace physics

int main(int argc, char **)
{
    std::vector<double> energies;
    for (int step = argc; step < 10; step = physics::inlined(step)) {
        try {
            energies.push_back(physics::advance(step));
        } catch (const std::exception &error) {
            printf("%s\n", error.what());
            physics::recover();
        }
    }
    printf("%zu\n", energies.size());
}
