/* What the viewer's page asks: a route, a question mark, and parameters. */
#include "sample_run.h"
#include "view/routes.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct pl_view_options options;
    static struct pl_served_run run;
    if (!run.path) {
        given(SAMPLE_RUN);
        REQUIRE(!pl_served_run_init(&run, run_path(), &options));
    }
    PL_AUTO_FREE char *text = text_of(bytes, size);
    char *form = text;
    const char *route = strsep(&form, "?");
    PL_AUTO_BUFFER out = {0};
    pl_error_destroy(
        pl_answer_request(&(struct pl_request){route, form ? form : "", &run, 1}, &out));
    return 0;
}
