#include "cli/launched_team.h"

#include <dlfcn.h>

#include "base/launcher.h"
#include "cli/program.h"
#include "courier/courier.h"

/* A letter goes in pieces, of which the last is shorter than this. */
enum {
    PIECE = 1 << 30
};

static void deliver(struct pl_team *team)
{
    const struct pl_courier *courier = team->link;
    for (uint32_t step = 1; step < team->size; step++) {
        uint32_t to = (team->own + step) % team->size;
        const pl_buffer *out = &team->out[to];
        for (size_t sent = 0; sent <= out->count; sent += PIECE)
            courier->send(to, out->count ? out->at + sent : NULL,
                          (int)PL_MIN(out->count - sent, PIECE));
    }
    for (uint32_t step = 1; step < team->size; step++) {
        uint32_t from = (team->own + team->size - step) % team->size;
        pl_buffer *in = &team->in[from];
        for (int size = PIECE; size == PIECE; in->count += (size_t)size) {
            size = courier->await(from);
            PL_RESERVE(*in, in->count + (size_t)size + 1);
            courier->take(from, in->at + in->count, size);
        }
    }
    courier->flush();
}

struct pl_error *pl_launched_team_init(struct pl_team *team)
{
    const char *family = pl_launcher_mpi();
    if (!family)
        return pl_errorf("this launcher has not set up MPI");
    PL_AUTO_FREE char *name = pl_format("libparlens-courier-%s.so", family);
    PL_AUTO_FREE char *path = pl_recorder_file(name);
    /* An MPI's own plug-ins need its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const struct pl_courier *courier = library ? dlsym(library, PL_COURIER_SYMBOL) : NULL;
    if (!courier)
        return pl_errorf("%s", dlerror());
    uint32_t size;
    uint32_t own;
    courier->start(&size, &own);
    if (size == 1) {
        courier->stop();
        return pl_errorf("the launcher is not of the MPI that Parlens was built with");
    }
    pl_team_init(team, size, own, deliver, (void *)courier);
    return NULL;
}

void pl_launched_team_deinit(struct pl_team *team)
{
    const struct pl_courier *courier = team->link;
    pl_team_deinit(team);
    courier->stop();
}
