#include "kernel.h"

int main(int argc, char **argv)
{
    size_t size;
    char *query = read_query(argc, argv);
    char *library = read_file(argv[2], &size);
    struct hits hits = search(query, library, size, 0);
    print_hits(&hits, library);
    free(query);
    free(library);
}
