/* Figure 3 of Grimshaw, Strayer and Narayan's report on Mentat: a graph that unfolds as it runs. */
#include <parlens_flow.h>
#include <stdio.h>

PARLENS_FUNCTION(int, function1, (int, a))
{
    return a + 1;
}

PARLENS_FUNCTION(int, function2, (int, a), (int, b))
{
    return a * b;
}

int main(int argc, char **argv)
{
    (void)argv;
    parlens_start();
    int w = argc - 1;
    parlens_future(int) x = parlens_call(function1, 5);
    parlens_future(int) y = parlens_call(function1, x);
    if (w == 0) {
        parlens_future(int) z = parlens_call(function2, x, y);
        printf("%d\n", parlens_get(z));
    }
}
