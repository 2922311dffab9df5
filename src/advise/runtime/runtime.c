/* Takes in the program's object files, and writes what was found when it ends. */
#include "advise/runtime/runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "advise/runtime/accesses.h"
#include "advise/runtime/regions.h"

enum {
    MOST_ENTITIES = 1 << PL_SITE_BITS,
    MOST_TEXT = 1 << 28
};

struct pl_advisor pl_advisor;

static char directory[PATH_MAX];
static pid_t process;

void *pl_reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static bool start(const char *run, const char *options)
{
    struct pl_advice_context *context = &pl_advisor.context;
    pl_parse_advice_options(options, &pl_advisor.options);
    pl_advisor.header = (struct pl_advice_header){PL_ADVICE_MAGIC, 1, .text_bytes = 1,
                                                  .processors = pl_advisor.options.processors};
    pl_advisor.entities = pl_reserve(MOST_ENTITIES * sizeof *pl_advisor.entities);
    pl_advisor.findings = pl_reserve(MOST_ENTITIES * sizeof *pl_advisor.findings);
    pl_advisor.texts = pl_reserve(MOST_TEXT);
    if (!pl_advisor.entities || !pl_advisor.findings || !pl_advisor.texts || !pl_regions_init())
        return false;
    for (size_t class = 0; class < PL_COST_COUNT; class ++) {
        context->weights[class] = pl_advisor.options.costs[class];
        for (size_t lane = 0; lane < PL_LANES; lane++)
            context->costs[class].lanes[lane] = (uint32_t)pl_advisor.options.costs[class];
    }
    context->hooks = pl_start_hooks();
    snprintf(directory, sizeof directory, "%s/" PL_ADVICE_DIRECTORY, run);
    mkdir(directory, 0777);
    process = getpid();
    return true;
}

PL_EXPORT void parlens_advise_add(struct pl_advice_module *module, const char *run,
                                  const char *options)
{
    struct pl_advice_header *header = &pl_advisor.header;
    if (module->version != PL_ADVICE_VERSION || (!process && !start(run, options)))
        return;
    if (header->entities + module->entity_count > MOST_ENTITIES ||
        header->text_bytes + module->text_bytes > MOST_TEXT) {
        header->stops |= PL_RAN_OUT_OF_ROOM;
        return;
    }
    module->base = (uint32_t)header->entities;
    for (size_t i = 0; i < module->entity_count; i++) {
        struct pl_entity *entity = &pl_advisor.entities[header->entities++];
        *entity = module->entities[i];
        entity->name += (uint32_t)header->text_bytes;
        entity->file += (uint32_t)header->text_bytes;
        entity->routine += module->base;
    }
    memcpy(pl_advisor.texts + header->text_bytes, module->entities + module->entity_count,
           module->text_bytes);
    header->text_bytes += module->text_bytes;
    module->context = &pl_advisor.context;
}

static bool write_all(long descriptor, const void *bytes, size_t size)
{
    for (long written; size; bytes = (const char *)bytes + written, size -= (size_t)written)
        if ((written = syscall(SYS_write, descriptor, bytes, size)) <= 0)
            return false;
    return true;
}

/* This library was loaded by the program's first constructor, and so ends after all of it. */
__attribute__((destructor)) static void write_advice(void)
{
    PL_KEEP_ERRNO;
    if (process != getpid())
        return;
    pl_regions_finish();
    const struct pl_advice_header *header = &pl_advisor.header;
    const struct {
        const void *bytes;
        size_t size;
    } parts[] = {{header, sizeof *header},
                 {pl_advisor.entities, header->entities * sizeof *pl_advisor.entities},
                 {pl_advisor.findings, header->entities * sizeof *pl_advisor.findings},
                 {pl_nodes, header->nodes * sizeof *pl_nodes},
                 {pl_schedule.bins, sizeof pl_schedule.bins},
                 {pl_advisor.texts, header->text_bytes}};
    char host[HOST_NAME_MAX + 1] = "";
    char path[sizeof directory + sizeof host + 16];
    char draft[sizeof path + 8];
    gethostname(host, sizeof host - 1);
    snprintf(path, sizeof path, "%s/%s-%d", directory, host, (int)process);
    snprintf(draft, sizeof draft, "%s.new", path);
    struct rlimit room = {RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &room);
    int descriptor = pl_raw_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
    bool is_whole = descriptor >= 0;
    for (size_t i = 0; i < PL_COUNT(parts) && is_whole; room.rlim_cur -= parts[i++].size)
        is_whole =
            parts[i].size < room.rlim_cur && write_all(descriptor, parts[i].bytes, parts[i].size);
    pl_raw_close(descriptor);
    if (!is_whole || rename(draft, path) != 0)
        unlink(draft);
}
