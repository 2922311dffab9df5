#include "adapters/functions/functions.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "adapters/functions/activations.h"
#include "adapters/functions/choice.h"
#include "adapters/functions/patching.h"
#include "adapters/functions/tables.h"
#include "base/parse.h"
#include "format/settings.h"
#include "record/define.h"
#include "record/modules.h"

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct pl_probed_file *_Atomic files; /* the latest first; they are never freed */
    uint64_t function_count;
    int64_t from_ns, to_ns; /* the monotonic times between which functions are measured */
    int roots_running;
    atomic_bool is_time;
} all;

struct pl_function *pl_function_at(uintptr_t return_address)
{
    for (const struct pl_probed_file *file = all.files; file; file = file->next) {
        if (return_address < file->code_start || return_address > file->code_end)
            continue;
        struct pl_function *function = pl_function_before(file, return_address);
        return function && pl_probe_return_address(function->probes) == return_address ? function
                                                                                       : NULL;
    }
    return NULL;
}

static bool is_probe_code(uintptr_t address)
{
    for (const struct pl_probed_file *file = all.files; file; file = file->next)
        if (address - (uintptr_t)file->stubs < PL_PAGE)
            return true;
    return pl_is_own_code(address);
}

static bool should_be_on(const struct pl_function *function)
{
    return !function->is_left_out && !function->is_switched_off &&
           (function->is_root || (all.is_time && (all.roots_running > 0 || !pl_has_roots())));
}

/* An unloaded file's place is empty, or holds another file, whose probes lead elsewhere. */
static bool is_loaded(const struct pl_probed_file *file)
{
    const struct pl_function *first = file->functions;
    struct pl_module module;
    return pl_module_at((uintptr_t)first->probes->code, &module) && module.bias == file->bias &&
           pl_function_at(pl_probe_return_address(first->probes)) == first &&
           pl_is_latent(first->probes) == !first->is_on;
}

/* The lock must be held. */
static bool update(const struct pl_probed_file *file, struct pl_function *functions, size_t count)
{
    if (!pl_make_writable(file, true))
        return false;
    for (struct pl_function *function = functions; function < functions + count; function++)
        if (function->is_on != should_be_on(function))
            pl_switch_probes(function, !function->is_on);
    return pl_make_writable(file, false);
}

static void update_all(void)
{
    for (const struct pl_probed_file *file = all.files; file; file = file->next)
        if (is_loaded(file))
            update(file, file->functions, file->function_count);
}

bool pl_switch_off(struct pl_function *function)
{
    pl_lock(&all.lock);
    bool was_on = !function->is_switched_off;
    function->is_switched_off = true;
    if (was_on && is_loaded(function->file))
        update(function->file, function, 1);
    pl_unlock(&all.lock);
    return was_on;
}

void pl_count_roots(int change)
{
    pl_lock(&all.lock);
    all.roots_running += change;
    if (all.roots_running == (change > 0))
        update_all();
    pl_unlock(&all.lock);
}

static bool is_time_now(void)
{
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    return now >= all.from_ns && now < all.to_ns;
}

static void watch_time(void)
{
    if (all.is_time == is_time_now())
        return;
    pl_lock(&all.lock);
    all.is_time = is_time_now();
    update_all();
    pl_unlock(&all.lock);
}

static bool set_filters(const char *include, const char *exclude)
{
    if (!all.files)
        return false;
    pl_lock(&all.lock);
    pl_change_choice(include, exclude);
    pl_define_property("functions-changed", "yes");
    for (struct pl_probed_file *file = all.files; file; file = file->next) {
        struct pl_elf_image image PL_CLEANUP(pl_elf_image_close) = {0};
        if (is_loaded(file) && pl_elf_image_open(file->path, &image))
            pl_choose_functions(&image, file);
    }
    update_all();
    pl_unlock(&all.lock);
    return true;
}

/* A child has no open calls, so it would not see a root end. */
static void reset_in_child(void)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_unlock(&all.lock);
    if (all.roots_running)
        pl_count_roots(-all.roots_running);
}

static void configure(void)
{
    const char *interval = pl_setting_text(PL_SETTING_FUNCTIONS_TIME);
    int64_t start = pl_recorder.live->identity.start.monotonic_ns;
    double ends[2];
    all.to_ns = INT64_MAX;
    if (pl_parse_interval(interval, ends)) {
        all.from_ns = start + (int64_t)PL_MIN(ends[0] * 1e9, 0x1p61);
        all.to_ns = start + (int64_t)PL_MIN(ends[1] * 1e9, 0x1p61);
        pl_define_property("functions-time", interval);
        pl_recorder.at_sample = watch_time;
    }
    all.is_time = is_time_now();
    pl_read_choice();
    pl_recorder.is_probe_code = is_probe_code;
    pl_recorder.set_filters = set_filters;
    pthread_atfork(NULL, NULL, reset_in_child);
}

static bool is_configured(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pl_process_ready() && pthread_once(&once, configure) == 0;
}

/* So that patterns are known even to a run in which nothing has probes. */
__attribute__((constructor)) static void configure_on_load(void)
{
    PL_KEEP_ERRNO;
    is_configured();
}

static void add_file(const struct pl_elf_image *image, struct pl_probed_file found)
{
    uint64_t start = pl_now();
    pl_lock(&all.lock);
    struct pl_probed_file *file = pl_arena_get(&all.memory, sizeof *file);
    pl_unlock(&all.lock);
    if (file)
        *file = found;
    if (!file || !pl_read_probe_tables(image, file))
        return;
    pl_choose_functions(image, file);
    pl_calibrate_probes();
    bool works = pl_prepare_file(file);
    pl_lock(&all.lock);
    if (works) {
        file->next = all.files;
        all.files = file;
        works = update(file, file->functions, file->function_count);
        pl_define_figure(PL_FIGURE_PROBED_FUNCTIONS, all.function_count += file->function_count);
    }
    pl_unlock(&all.lock);
    if (!works)
        pl_count_loss(PL_LOSS_PROBES);
    if (pl_this_thread && pl_this_thread->ring.slot)
        pl_note_pause(pl_this_thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}

struct search {
    uintptr_t address;
    struct pl_probed_file file;
};

static int find_code(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    for (const Elf64_Phdr *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz ||
            segment->p_flags & PF_W)
            continue;
        search->file = (struct pl_probed_file){
            start / PL_PAGE * PL_PAGE, (start + segment->p_memsz + PL_PAGE - 1) / PL_PAGE * PL_PAGE,
            module->dlpi_addr, *module->dlpi_name ? module->dlpi_name : "/proc/self/exe"};
        return 1;
    }
    return 0;
}

/* NOLINTBEGIN(*-reserved-identifier) */
PL_EXPORT void __gmon_start__(void);

/* glibc's start-up code calls this, for gprof, in every file that it loads and before the file's
 * constructors. So dlopen need not be wrapped. */
PL_EXPORT void __gmon_start__(void)
{
    PL_KEEP_ERRNO;
    PL_BUSY; /* the caller has no unwind table, so a sample here would have no call path */
    struct search search = {(uintptr_t)__builtin_return_address(0)};
    struct pl_elf_image image PL_CLEANUP(pl_elf_image_close) = {0};
    const struct pl_thread *thread = pl_this_thread;
    /* What a runtime loads for itself has none, and MPI loads much. */
    if (!(thread && thread->open_site) && dl_iterate_phdr(find_code, &search) &&
        pl_elf_image_open(search.file.path, &image) && pl_has_probe_table(&image) &&
        is_configured())
        add_file(&image, search.file);
}
/* NOLINTEND(*-reserved-identifier) */
