#include "flow/sites.h"

#include "base/text.h"
#include "flow/list.h"
#include "flow/rank.h"

static struct pl_table routines; /* by key */
static struct pl_table places;   /* by rank and number */

static void do_nothing(void *self, const void *const *arguments, void *result)
{
    (void)self, (void)arguments, (void)result;
}

static int holds_always(void *self, const void *const *arguments)
{
    (void)self, (void)arguments;
    return 1;
}

struct parlens_function pl_deletion = {.name = "parlens_delete",
                                       .file = "",
                                       .guard_text = "",
                                       .parameter_names = "",
                                       .enter = do_nothing,
                                       .guard = holds_always,
                                       .parameter_count = 1,
                                       .result = {1, 's'},
                                       .parameters = {{16, 's'}}};

static bool guard_reads_arguments(const struct parlens_function *function)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    for (const char *at = function->guard_text; *at; at += PL_MAX(strspn(at, letters), 1)) {
        PL_AUTO_FREE char *word = pl_copy_span(at, strspn(at, letters));
        bool is_member = at - function->guard_text >= 2 && pl_starts_with(at - 2, "->");
        if (*word && !is_member && pl_matches(word, function->parameter_names))
            return true;
    }
    return false;
}

/* Addresses differ from rank to rank. */
void parlens_register(struct parlens_function *function)
{
    uint64_t key = pl_hash_text(pl_hash_text(0, function->name), function->file);
    if (function->runtime)
        pl_give_up("%s is defined both in %s and in a library; rename one", function->name,
                   function->file);
    pl_lock_rank();
    function->runtime = pl_table_get(&routines, key, 0);
    if (!function->runtime)
        pl_table_add(&routines, key, 0, function->runtime = pl_alloc(1, sizeof(struct pl_routine)));
    *(struct pl_routine *)function->runtime = (struct pl_routine){
        function, key, .guard_reads_arguments = guard_reads_arguments(function)};
    pl_unlock_rank();
}

static struct pl_place *add_place(int rank, struct pl_place facts)
{
    struct pl_place *place = pl_alloc(1, sizeof *place);
    *place = facts;
    pl_table_add(&places, (uint64_t)rank, facts.number, place);
    return place;
}

struct pl_place *pl_place_of(struct parlens_site *site)
{
    static uint32_t count;
    if (PL_LIKELY(site->runtime))
        return site->runtime;
    const struct parlens_function *function = site->function ? site->function : &pl_deletion;
    if (site->digest != function->digest)
        pl_give_up("%s is called at %s:%d with other types than it is defined with in %s",
                   function->name, site->file, site->line, function->file);
    return site->runtime =
               add_place(pl_flow.rank,
                         (struct pl_place){function->runtime, pl_base_name(site->file), site->line,
                                           ++count, pl_alloc((size_t)pl_flow.ranks, sizeof(bool))});
}

uint32_t pl_place_for(struct pl_place *place, int rank)
{
    if (!place->is_known_at[rank]) {
        const char *name = place->routine->function->name;
        pl_buffer *out =
            PL_WRITE(rank, PL_SITE, place->number, place->routine->key, (uint64_t)place->line);
        pl_buffer_span(out, place->file, strlen(place->file));
        pl_buffer_span(out, name, strlen(name));
        place->is_known_at[rank] = true;
    }
    return place->number;
}

void pl_read_site(int sender, struct pl_cursor *in)
{
    struct pl_place facts = {.number = (uint32_t)pl_cursor_varint(in)};
    facts.routine = pl_table_get(&routines, pl_cursor_varint(in), 0);
    facts.line = (int)pl_cursor_varint(in);
    struct pl_span file = pl_cursor_span(in);
    struct pl_span name = pl_cursor_span(in);
    if (!facts.routine)
        pl_give_up("rank %d has no function %.*s; all ranks must run the same program, and load "
                   "its libraries before parlens_start",
                   pl_flow.rank, (int)name.length, name.bytes);
    facts.file = pl_copy_span(file.bytes, file.length);
    add_place(sender, facts);
}

struct pl_place *pl_place_from(int sender, uint64_t number)
{
    return pl_table_get(&places, (uint64_t)sender, number);
}

static void learn(double *mean, bool *is_known, double value)
{
    *mean += (*is_known ? 0.125 : 1) * (value - *mean);
    *is_known = true;
}

void pl_learn_time(struct pl_routine *routine, int64_t ns, bool makes_calls)
{
    learn(&routine->ns, &routine->is_known, (double)ns);
    routine->makes_calls |= makes_calls;
}

void pl_learn_size(struct pl_routine *routine, size_t result_bytes)
{
    learn(&routine->result_bytes, &routine->is_sized, (double)result_bytes);
}

void pl_describe_place(pl_buffer *out, const struct pl_place *place)
{
    pl_buffer_printf(out, "%s (called at %s:%d)", place->routine->function->name, place->file,
                     place->line);
}
