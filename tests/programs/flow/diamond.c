/* diamond SHORT-MS LONG-MS: ten rounds of a call, two beside each other, and one that joins them.
 * With no arguments, a loop of calls that are too small. It prints the seconds that they took. */
#include <parlens_flow.h>

#include "../planted/work.h"

PARLENS_FUNCTION(char[], split, (int, round))
{
    work(2);
    return memset(parlens_array(char, 100000), round, 100000);
}

PARLENS_FUNCTION(int, short_side, (char[], bytes), (int, milliseconds))
{
    work(milliseconds);
    return bytes[0];
}

PARLENS_FUNCTION(int, long_side, (char[], bytes), (int, milliseconds))
{
    work(milliseconds);
    return bytes[0];
}

PARLENS_FUNCTION(int, join, (int, a), (int, b))
{
    work(2);
    return (a + b) / 2 + 1;
}

PARLENS_FUNCTION(int, increment, (int, a))
{
    return a + 1;
}

int main(int argc, char **argv)
{
    parlens_start();
    double start = milliseconds_on(CLOCK_MONOTONIC);
    parlens_future(int) round = parlens_call(increment, 0);
    for (int i = 0; argc == 3 && i < 10; i++) {
        parlens_future(char[]) bytes = parlens_call_on(0, split, round);
        round = parlens_call_on(0, join, parlens_call_on(0, short_side, bytes, atoi(argv[1])),
                                parlens_call_on(1, long_side, bytes, atoi(argv[2])));
    }
    for (int i = 0; argc == 1 && i < 100000; i++)
        round = parlens_call(increment, parlens_last(round)); /* @small */
    int result = parlens_get(round);                          /* @reads */
    print_seconds_since(start);
    return result != (argc == 3 ? 11 : 100001);
}
