#include "exchange/otf2/archive.h"

bool pl_ignores_own_attributes;

const char *pl_otf2_lack(void)
{
    return "install libopen-trace-format2-dev (OTF2 3.0 or later), and build Parlens again";
}

static struct pl_error *refuse(void)
{
    return pl_errorf("this Parlens was built without OTF2; %s", pl_otf2_lack());
}

struct pl_error *pl_write_otf2(const struct pl_export *export, const char *directory)
{
    (void)export, (void)directory;
    return refuse();
}

struct pl_error *pl_read_otf2(const char *anchor, struct pl_draft *draft)
{
    (void)anchor, (void)draft;
    return refuse();
}
