/* Independent calls of one function, which the runtime deals out as ranks have room. */
#include <parlens_flow.h>

#include "kernel.h"

PARLENS_FUNCTION(struct hits, compare, (char[], query), (char[], parcel), (long, offset))
{
    return search(query, parcel, parlens_length(parcel), offset);
}

int main(int argc, char **argv)
{
    parlens_start();
    size_t size;
    char *letters = read_query(argc, argv);
    char *library = read_file(argv[2], &size);
    int parcels = PARCELS_PER_WORKER * parlens_threads();
    parlens_future(char[]) query = parlens_text(letters);
    parlens_future(struct hits) *found = allocate((size_t)parcels, sizeof *found);
    for (int i = 0; i < parcels; i++) {
        size_t start = parcel_start(library, size, parcels, i);
        size_t end = parcel_start(library, size, parcels, i + 1);
        parlens_future(char[]) parcel = parlens_copy(library + start, end - start);
        found[i] = parlens_call(compare, query, parlens_last(parcel), (long)start);
    }
    struct hits hits = {0};
    for (int i = 0; i < parcels; i++) {
        struct hits more = parlens_get(found[i]);
        merge_hits(&hits, &more);
    }
    print_hits(&hits, library);
    free(found);
    free(letters);
    free(library);
}
