#include "record/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "record/guest.h"
#include "record/modules.h"

PL_NEXT_FUNCTION(dlclose)

struct search {
    size_t skip;
    char name[PATH_MAX];
};

static int copy_module_name(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (search->skip--)
        return 0;
    snprintf(search->name, sizeof search->name, "%s", module->dlpi_name);
    return 1;
}

void *pl_foreign_symbol(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);
    return pl_is_own_code((uintptr_t)symbol) ? NULL : symbol;
}

void pl_close_unchanged(void *handle)
{
    next_dlclose()(handle);
}

void *pl_find_provider(const char *name)
{
    if (pl_foreign_symbol(RTLD_NEXT, name))
        return RTLD_NEXT;
    for (size_t index = 0;; index++) {
        struct search search = {.skip = index};
        if (!dl_iterate_phdr(copy_module_name, &search))
            return NULL;
        void *handle = *search.name ? dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (handle && pl_foreign_symbol(handle, name))
            return handle;
        if (handle)
            pl_close_unchanged(handle);
    }
}

long pl_absent_function(void)
{
    return 0;
}
