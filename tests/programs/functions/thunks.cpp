/* A virtual call through a second base goes by way of a thunk. */
#include "common.h"

struct first {
    virtual void one() = 0;
};

struct second {
    virtual void two() = 0;
};

struct both : first, second {
    void one() override
    {
    }
    NAMED void two() override
    {
        sink = sink + 1;
    }
};

int main()
{
    both object;
    second *volatile base = &object;
    for (int i = 0; i < 5; i++)
        base->two();
}
