/* Another tool for OpenMP's tool interface, which only says that the runtime has found it. */
#include <stdio.h>

void *ompt_start_tool(unsigned version, const char *runtime)
{
    (void)version, (void)runtime;
    puts("the tool was asked");
    return NULL;
}
