#include <parlens.h>

#include "../functions/common.h"

static NAMED void solve(int step)
{
    parlens::region whole("solve step");
    spin(0.01);
    if (step % 2)
        throw step;
}

int main()
{
    for (int step = 0; step < 6; step++) {
        try {
            solve(step);
        } catch (int) {
            sink = sink + 1;
        }
    }
}
