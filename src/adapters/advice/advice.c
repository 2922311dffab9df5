/* Loads the advisor's runtime, for a program that was built for it. */
#include <dlfcn.h>

#include "advise/hooks.h"
#include "format/settings.h"
#include "record/thread.h"

PL_EXPORT void parlens_tool_advise(struct pl_advice_module *module)
{
    static __typeof__(parlens_advise_add) *add;
    char path[PATH_MAX];
    if (!pl_process_ready())
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    void *library =
        !add && pl_beside_recorder(PL_ADVICE_LIBRARY, path) ? dlopen(path, RTLD_NOW) : NULL;
    add = library ? (__typeof__(add))dlsym(library, "parlens_advise_add") : add;
    dlerror();
    if (add)
        add(module, pl_setting_text(PL_SETTING_RUN), pl_setting_text(PL_SETTING_ADVICE));
}
