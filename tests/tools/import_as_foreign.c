/* Imports an archive that Parlens wrote by its standard records alone, as another tool reads it. */
#include <stdio.h>

#include "exchange/import.h"
#include "exchange/otf2/archive.h"

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("Usage: import-as-foreign ARCHIVE EMPTY-DIRECTORY\n", stderr);
        return 2;
    }
    pl_ignores_own_attributes = true;
    pl_notices notices = {0};
    struct pl_error *error = pl_import_trace(argv[1], argv[2], NULL, &notices);
    pl_notices_deinit(&notices);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error ? 2 : 0;
}
