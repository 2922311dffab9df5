#include "view/page.h"

#include "view/viewer.h"

static const unsigned char PAGE[] = {
#include "page.inc"
};

struct pl_span pl_viewer_page(void)
{
    return (struct pl_span){(const char *)PAGE, sizeof PAGE};
}

const char *pl_viewer_lack(void)
{
    return NULL;
}
