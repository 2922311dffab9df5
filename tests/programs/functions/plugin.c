#include "common.h"

static NAMED int plugin_step(int number)
{
    return number + (int)++sink;
}

int plugin_main(int number)
{
    return plugin_step(number) + plugin_step(number + 1);
}
