/* Usage: write-manual page|completion FILE */
#include "base/text.h"
#include "manual/manual.h"

int main(int argc, char **argv)
{
    FILE *out = argc == 3 ? fopen(argv[2], "w") : NULL;
    if (out)
        (pl_equal(argv[1], "page") ? pl_write_man_page : pl_write_completion)(out);
    if (out && fclose(out) == 0)
        return 0;
    perror("write-manual");
    return 1;
}
