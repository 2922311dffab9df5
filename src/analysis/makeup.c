#include "analysis/makeup.h"

#include "base/text.h"

#define IO_FUNCTIONS                                                                            \
    "read write pread* pwrite* readv writev fread* fwrite* fprintf* vfprintf* fscanf* fgets* "  \
    "fputs* fflush* fopen* fclose fsync fdatasync __libc_read __libc_write __libc_pread* "      \
    "__libc_pwrite* __read* __write* __GI___libc_read __GI___libc_write __GI_fsync __fprintf* " \
    "__isoc99_fscanf _IO_* __GI__IO_* _gfortran_st_* _gfortran_transfer_*"

struct sorter {
    struct pl_makeup *makeup;
    const struct pl_run_thread *thread;
    const struct pl_lane *lane;
    struct pl_piece *pieces; /* the lane's */
    /* By stretch: its ingredients as a list, its samples' weight, and the next of its group. */
    uint32_t *first, *next_ingredient, *next_in_group;
    double *weight;
};

void pl_makeup_deinit(struct pl_makeup *makeup)
{
    PL_RELEASE(makeup->pieces);
    PL_RELEASE(makeup->parts);
    PL_RELEASE(makeup->first_piece);
    PL_RELEASE(makeup->named);
    PL_RELEASE(makeup->workers.seat_of);
}

void pl_selection_deinit(struct pl_selection *selection)
{
    PL_RELEASE(selection->parts);
    PL_RELEASE(selection->calls);
}

/* In both trees. */
struct places {
    struct pl_place own;
    uint32_t in_structure;
};

static struct places place_of(const struct sorter *sorter, uint32_t stack)
{
    const struct pl_paths *paths = sorter->makeup->paths;
    return (struct places){pl_stack_place(paths, sorter->thread, stack),
                           pl_stack_place(paths->structure, sorter->thread, stack).path};
}

static struct places place_of_site(const struct sorter *sorter, uint32_t site)
{
    const struct pl_paths *paths = sorter->makeup->paths;
    return (struct places){{pl_site_path(paths, sorter->thread, site)},
                           pl_site_path(paths->structure, sorter->thread, site)};
}

static bool does_io(const struct pl_paths *paths, uint32_t path, uint32_t owner)
{
    for (; path != owner; path = paths->nodes.at[path].parent)
        if (pl_matches(paths->nodes.at[path].name, IO_FUNCTIONS))
            return true;
    return false;
}

/* `share` is still in nanoseconds. */
static struct pl_part *add_part(struct sorter *sorter, struct places places, double time)
{
    struct pl_place place = places.own;
    struct pl_paths *paths = sorter->makeup->paths;
    if (place.path == PL_NONE)
        place.path = pl_path_entry(paths, PL_NONE, PL_KIND_FUNCTION, PL_NOT_SAMPLED);
    const struct pl_path *path = &paths->nodes.at[place.path];
    bool is_code = path->kind == PL_KIND_FUNCTION || path->kind == PL_KIND_REGION;
    uint32_t owner = pl_owner_of_path(paths, place.path);
    struct pl_part *part = PL_APPEND(sorter->makeup->parts);
    *part =
        (struct pl_part){.path = place.path,
                         .seen_in = place.path,
                         .owner = owner,
                         .in_structure = places.in_structure,
                         .file = place.user_line ? place.user_file : paths->nodes.at[owner].file,
                         .line = place.user_line ? place.user_line : paths->nodes.at[owner].line,
                         .share = time,
                         .sort = !is_code                            ? PL_PART_OTHER
                                 : does_io(paths, place.path, owner) ? PL_PART_IO
                                                                     : PL_PART_WORK};
    return part;
}

static void make_asleep(struct sorter *sorter, struct pl_part *part)
{
    part->path = pl_path_entry(sorter->makeup->paths, part->owner, PL_KIND_ASLEEP, "(asleep)");
}

/* The stretch of the group that has samples and the nearest length, or PL_NONE. */
static uint32_t find_sampled(const struct sorter *sorter, uint32_t own, uint32_t group)
{
    const struct pl_stretch *stretches = sorter->lane->stretches.at;
    uint32_t best = PL_NONE;
    uint32_t least = UINT32_MAX;
    for (uint32_t other = group; other != PL_NONE; other = sorter->next_in_group[other]) {
        uint32_t distance =
            (uint32_t)abs((int)stretches[other].length_class - (int)stretches[own].length_class);
        if (sorter->weight[other] > 0 && distance < least) {
            best = other;
            least = distance;
        }
    }
    return best;
}

/* Returns the heaviest part that does I/O, or PL_NONE. */
static uint32_t add_running(struct sorter *sorter, uint32_t sampled, double running)
{
    struct pl_makeup *makeup = sorter->makeup;
    uint32_t io = PL_NONE;
    for (uint32_t i = sorter->first[sampled]; i != PL_NONE; i = sorter->next_ingredient[i]) {
        const struct pl_ingredient *ingredient = &sorter->lane->ingredients.at[i];
        if (ingredient->seen != PL_SEEN_RUNNING)
            continue;
        const struct pl_part *part =
            add_part(sorter, place_of(sorter, ingredient->id),
                     running * ingredient->amount / sorter->weight[sampled]);
        if (part->sort == PL_PART_IO && (io == PL_NONE || part->share > makeup->parts.at[io].share))
            io = (uint32_t)makeup->parts.count - 1;
    }
    return io;
}

static void add_parts(struct sorter *sorter, uint32_t index, uint32_t group)
{
    struct pl_makeup *makeup = sorter->makeup;
    const struct pl_stretch *stretch = &sorter->lane->stretches.at[index];
    size_t first = makeup->parts.count;
    for (uint32_t i = sorter->first[index]; i != PL_NONE; i = sorter->next_ingredient[i]) {
        const struct pl_ingredient *seen = &sorter->lane->ingredients.at[i];
        if (seen->seen == PL_SEEN_SLEEPING)
            make_asleep(sorter, add_part(sorter, place_of(sorter, seen->id), seen->amount));
        else if (seen->seen == PL_SEEN_POLLING)
            add_part(sorter, place_of_site(sorter, seen->id), seen->amount);
    }
    uint32_t sampled = find_sampled(sorter, index, group);
    uint32_t io = sampled == PL_NONE ? PL_NONE : add_running(sorter, sampled, stretch->running);
    struct places place = {
        pl_place_gap(makeup->paths, sorter->thread, stretch->before, stretch->after,
                     makeup->parts.count > first ? makeup->parts.at[first].path : PL_NONE),
        pl_place_gap(makeup->paths->structure, sorter->thread, stretch->before, stretch->after,
                     PL_NONE)
            .path};
    if (sampled == PL_NONE || makeup->parts.count == first)
        add_part(sorter, place, stretch->running);
    /* Samples do not show where a thread was blocked, but one that uses files was likely there. */
    if (stretch->asleep > 0 && io != PL_NONE) {
        PL_PUSH(makeup->parts, makeup->parts.at[io]);
        PL_LAST(makeup->parts).share = stretch->asleep;
        make_asleep(sorter, &PL_LAST(makeup->parts));
    } else if (stretch->asleep > 0) {
        make_asleep(sorter, add_part(sorter, place, stretch->asleep));
    }
}

static void fill_piece(struct sorter *sorter, uint32_t index, uint32_t first_piece)
{
    struct pl_makeup *makeup = sorter->makeup;
    struct pl_piece *piece = &sorter->pieces[index];
    piece->first_part = (uint32_t)makeup->parts.count;
    if (piece->stretch->is_untraced)
        add_part(
            sorter,
            (struct places){
                {pl_path_entry(makeup->paths, PL_NONE, PL_KIND_FUNCTION, "(not traced)")}, PL_NONE},
            1)
            ->sort = PL_PART_OTHER;
    else
        add_parts(sorter, index, piece->group - first_piece);
    piece->part_count = (uint32_t)makeup->parts.count - piece->first_part;
    struct pl_part *parts = &makeup->parts.at[piece->first_part];
    double all = 0;
    for (uint32_t i = 0; i < piece->part_count; i++)
        all += parts[i].share;
    for (uint32_t i = 0; i < piece->part_count; i++) {
        parts[i].piece = first_piece + index;
        parts[i].share = all > 0 ? parts[i].share / all : 1.0 / piece->part_count;
    }
}

static void add_lane(struct pl_makeup *makeup, uint32_t index)
{
    const struct pl_lane *lane = &makeup->graph->lanes.at[index];
    const struct pl_run_thread *thread = makeup->graph->run->threads.at[index];
    uint32_t count = (uint32_t)lane->stretches.count;
    uint32_t first_piece = (uint32_t)makeup->pieces.count;
    PL_AUTO_FREE uint32_t *first = pl_alloc(count, sizeof *first);
    PL_AUTO_FREE uint32_t *next_in_group = pl_alloc(count, sizeof *next_in_group);
    PL_AUTO_FREE uint32_t *next_ingredient =
        pl_alloc(lane->ingredients.count, sizeof *next_ingredient);
    PL_AUTO_FREE double *weight = pl_alloc(count, sizeof *weight);
    struct pl_map groups PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct pl_stretch *stretch = &lane->stretches.at[i];
        uint64_t key = pl_pair(stretch->before, stretch->after);
        uint32_t group = pl_map_get(&groups, key, stretch->is_untraced);
        first[i] = next_in_group[i] = PL_NONE;
        if (group == PL_NONE) {
            pl_map_set(&groups, key, stretch->is_untraced, group = i);
        } else {
            next_in_group[i] = next_in_group[group];
            next_in_group[group] = i;
        }
        uint32_t call = stretch->after == PL_NONE
                            ? PL_NONE
                            : pl_site_path(makeup->paths, thread, stretch->after);
        uint32_t in_structure =
            call == PL_NONE ? PL_NONE
                            : pl_site_path(makeup->paths->structure, thread, stretch->after);
        PL_PUSH(makeup->pieces,
                (struct pl_piece){stretch, index, call, in_structure, first_piece + group});
    }
    for (uint32_t i = (uint32_t)lane->ingredients.count; i-- > 0;) {
        const struct pl_ingredient *ingredient = &lane->ingredients.at[i];
        next_ingredient[i] = first[ingredient->stretch];
        first[ingredient->stretch] = i;
        weight[ingredient->stretch] += ingredient->seen == PL_SEEN_RUNNING ? ingredient->amount : 0;
    }
    struct sorter sorter = {makeup, thread,          lane,          makeup->pieces.at + first_piece,
                            first,  next_ingredient, next_in_group, weight};
    for (uint32_t i = 0; i < count; i++)
        fill_piece(&sorter, i, first_piece);
}

void pl_makeup_init(struct pl_makeup *makeup, struct pl_graph *graph, struct pl_paths *paths)
{
    *makeup = (struct pl_makeup){graph, paths};
    pl_workers_init(&makeup->workers, graph);
    for (uint32_t lane = 0; lane < graph->run->threads.count; lane++) {
        PL_PUSH(makeup->first_piece, (uint32_t)makeup->pieces.count);
        add_lane(makeup, lane);
    }
    PL_PUSH(makeup->first_piece, (uint32_t)makeup->pieces.count);
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t id = 0; id < paths->nodes.count; id++) {
        const struct pl_path *path = &paths->nodes.at[id];
        uint32_t parent = path->parent == PL_NONE ? PL_NONE : makeup->named.at[path->parent];
        uint32_t named = pl_map_get(&index, parent, (uintptr_t)path->name);
        if (named == PL_NONE)
            pl_map_set(&index, parent, (uintptr_t)path->name, named = id);
        PL_PUSH(makeup->named, named);
    }
}
