/* In place of the viewer, where the build lacks what that needs. */
#include "view/viewer.h"

#ifndef PL_LACK
#define PL_LACK "see the output of CMake"
#endif

const char *pl_viewer_lack(void)
{
    return "not built; " PL_LACK ", and build Parlens again";
}

struct pl_error *pl_write_page_file(const struct pl_view_options *options, const char *path)
{
    (void)path;
    return pl_start_server(options, 0, NULL);
}

struct pl_error *pl_start_server(const struct pl_view_options *options, unsigned port,
                                 struct pl_server_address *out)
{
    (void)options, (void)port, (void)out;
    return pl_errorf("the viewer was %s", pl_viewer_lack());
}
