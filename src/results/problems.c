#include "results/problems.h"

#include "base/text.h"
#include "base/units.h"
#include "debug/leftovers.h"
#include "results/problem_wording.h"
#include "results/slips.h"

struct lister {
    struct pl_writer *writer;
    struct pl_paths *paths;
    uint64_t id;
    enum pl_problem_kind kind;
    const char *title;
};

static void write_row(const struct lister *lister, const struct pl_process *process,
                      const struct pl_run_thread *thread, struct pl_place place, const char *detail)
{
    const struct pl_path *paths = lister->paths->nodes.at;
    const struct pl_path *path = place.path == PL_NONE ? NULL : &paths[place.path];
    PL_AUTO_FREE char *text = path ? pl_path_text(lister->paths, place.path) : NULL;
    const char *user = path && path->user != PL_NONE ? paths[path->user].name : NULL;
    /* A crash in a system library belongs to the user's function that called it. */
    bool is_call = path && !pl_is_scope(path->kind);
    const char *name = !path ? NULL : is_call || !user ? path->name : user;
    PL_INSERT(lister->writer, "problems", pl_integer(lister->id),
              pl_text(pl_problem_kind_name(lister->kind)),
              pl_text(pl_is_error(lister->kind) ? "error" : "warning"), pl_integer(process->rank),
              pl_integer(process->number), thread ? pl_integer(thread->number) : pl_null(),
              pl_text(name), pl_text(place.user_file), pl_nonzero(place.user_line), pl_text(detail),
              pl_only_if(path, pl_integer(place.path)), pl_text(text),
              pl_text(is_call ? user : NULL), pl_text(lister->title),
              pl_text(pl_problem_advice(lister->kind)));
}

static void write_crashes(struct lister *lister, const struct pl_standing *standing)
{
    pl_wrecks wrecks = pl_find_wrecks(standing);
    PL_AUTO_FREE char *title = wrecks.count
                                   ? pl_format("Crash of rank %u%s", wrecks.at[0].process->rank,
                                               wrecks.count > 1 ? ", the first to fail" : "")
                                   : NULL;
    lister->kind = PL_PROBLEM_CRASH;
    lister->title = title;
    lister->id += wrecks.count > 0;
    PL_EACH (wreck, wrecks) {
        PL_AUTO_FREE char *reason = pl_explain_crash(wreck);
        PL_AUTO_FREE char *detail =
            pl_format("%s at %s: %s", pl_signal_name(wreck->crash),
                      pl_show_seconds((double)wreck->time / 1e9).text, reason);
        write_row(lister, wreck->process, wreck->stand ? wreck->stand->thread : NULL,
                  wreck->stand ? pl_place_of_stand(lister->paths, wreck->stand)
                               : (struct pl_place){PL_NONE},
                  detail);
    }
    PL_RELEASE(wrecks);
}

static char *name_deadlock(const struct pl_standing *standing, const pl_indices *members)
{
    PL_AUTO_RANGES ranks = {0};
    PL_AUTO_RANGES threads = {0};
    PL_EACH (index, *members) {
        pl_ranges_add(&ranks, standing->stands[*index].thread->process->rank);
        pl_ranges_add(&threads, standing->stands[*index].thread->number);
    }
    pl_buffer title = {0};
    pl_buffer_printf(&title, "Deadlock of ");
    if (pl_ranges_tidy(&ranks) == 1 && !pl_is_between_ranks(&standing->stands[members->at[0]])) {
        pl_say_members(&title, "thread", &threads);
        pl_buffer_printf(&title, " in ");
    }
    pl_say_members(&title, "rank", &ranks);
    return pl_buffer_finish(&title);
}

static void write_deadlocks(struct lister *lister, const struct pl_standing *standing)
{
    PL_AUTO_FREE pl_indices *members = pl_alloc(standing->deadlocks, sizeof *members);
    for (uint32_t i = 0; i < standing->run->threads.count; i++)
        if (standing->stands[i].deadlock != PL_NONE)
            PL_PUSH(members[standing->stands[i].deadlock], i);
    lister->kind = PL_PROBLEM_DEADLOCK;
    for (pl_indices *each = members; each < members + standing->deadlocks; each++) {
        PL_AUTO_FREE char *title = name_deadlock(standing, each);
        lister->title = title;
        lister->id++;
        PL_EACH (index, *each) {
            const struct pl_stand *stand = &standing->stands[*index];
            PL_AUTO_BUFFER detail = {0};
            pl_say_wants(&detail, lister->paths, standing, stand);
            pl_say_slip(&detail, lister->paths, standing, stand);
            write_row(lister, stand->thread->process, stand->thread,
                      pl_place_of_stand(lister->paths, stand), pl_buffer_text(&detail));
        }
        PL_RELEASE(*each);
    }
}

/* Incidents */

/* A language's runtime has messages of its own, which its user neither sees nor can mend. */
static bool is_runtimes_own(struct pl_paths *paths, const struct pl_deed *deed)
{
    uint32_t stack = pl_facts_of(deed)->stack;
    uint64_t frame = stack == PL_NONE ? 0 : deed->thread->state->decoder.stacks.at[stack].frame;
    const struct pl_module_facts *module =
        pl_find_module(&deed->thread->process->state.definitions, pl_frame_module(frame));
    if (!module || !pl_is_file_of_code(module))
        return false;
    struct pl_location_span locations = pl_symbol_lookup(
        paths->symbols, pl_symbol_file(paths->symbols, module->path, module->build_id),
        pl_frame_address(frame), NULL);
    return pl_matches(pl_base_name(module->path), "libcaf_*") ||
           (locations.count && locations.at[0].flags & PL_IN_RUNTIME);
}

static uint64_t hash_line(const struct pl_paths *paths, const struct pl_deed *deed)
{
    const struct pl_path *path = pl_path_of_deed(paths, deed);
    uint64_t place = path->line ? pl_hash(pl_hash_text(0, path->file ? path->file : ""), path->line)
                                : pl_site_path(paths, deed->thread, deed->site);
    return pl_hash_text(place, path->name);
}

/* Of the set of its lines. A race is that of its receive. */
static uint64_t hash_lines(const struct pl_paths *paths, const struct pl_incident *incident)
{
    struct pl_map seen PL_CLEANUP(pl_map_deinit) = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < (incident->kind == PL_PROBLEM_MESSAGE_RACE ? 1 : incident->deeds.count);
         i++) {
        uint64_t hash = hash_line(paths, &incident->deeds.at[i]);
        sum += pl_map_get(&seen, hash, 0) == PL_NONE ? hash : 0;
        pl_map_set(&seen, hash, 0, 0);
    }
    return sum;
}

typedef PL_ARRAY(const struct pl_incident *) incident_list;

static int by_thread(const void *left, const void *right)
{
    const struct pl_incident *a = *(const struct pl_incident *const *)left;
    const struct pl_incident *b = *(const struct pl_incident *const *)right;
    int order = pl_by_rank(a->deeds.at, b->deeds.at);
    return order ? order : PL_COMPARE(a, b);
}

static void write_group(struct lister *lister, const incident_list *group)
{
    const struct pl_incident *first = group->at[0];
    lister->kind = first->kind;
    lister->title = pl_problem_title(first);
    lister->id++;
    PL_ARRAY(pl_ranges) senders = {0};
    struct pl_map by_receiver PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (each, *group) {
        pl_ranges *own =
            PL_FIND_OR_ADD(senders, by_receiver, (*each)->deeds.at[0].thread->index, 0);
        if (first->kind == PL_PROBLEM_MESSAGE_RACE) {
            pl_ranges_add(own, (uint32_t)(*each)->deeds.at[0].op.peer);
            pl_ranges_add(own, (uint32_t)(*each)->branch.peer);
        }
    }
    struct pl_map listed PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (each, *group) {
        const pl_ranges *own =
            &senders.at[pl_map_get(&by_receiver, (*each)->deeds.at[0].thread->index, 0)];
        PL_EACH (deed, (*each)->deeds) {
            if (!deed->thread ||
                pl_map_get(&listed, deed->thread->index, hash_line(lister->paths, deed)) != PL_NONE)
                continue;
            pl_map_set(&listed, deed->thread->index, hash_line(lister->paths, deed), 0);
            PL_AUTO_BUFFER detail = {0};
            pl_say_incident(&detail, lister->paths, *each, (size_t)(deed - (*each)->deeds.at), own);
            const struct pl_path *path = pl_path_of_deed(lister->paths, deed);
            write_row(lister, deed->thread->process, deed->thread,
                      (struct pl_place){pl_site_path(lister->paths, deed->thread, deed->site),
                                        path->file, path->line},
                      pl_buffer_text(&detail));
        }
        const struct pl_branch *branch = &(*each)->branch;
        if (branch->thread)
            PL_INSERT(lister->writer, "stored_branches", pl_integer(lister->id),
                      pl_integer(branch->thread->index), pl_integer(branch->call),
                      pl_natural(branch->peer));
    }
    PL_EACH (own, senders)
        pl_ranges_deinit(own);
    PL_RELEASE(senders);
}

static void write_incidents(struct lister *lister, const struct pl_incidents *incidents)
{
    for (enum pl_problem_kind kind = 0; kind < PL_PROBLEM_KIND_COUNT; kind++) {
        PL_ARRAY(incident_list) groups = {0};
        struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
        PL_EACH (incident, incidents->all) {
            if (incident->kind != kind || (kind != PL_PROBLEM_COLLECTIVE_MISMATCH &&
                                           is_runtimes_own(lister->paths, incident->deeds.at)))
                continue;
            incident_list *group =
                PL_FIND_OR_ADD(groups, index, hash_lines(lister->paths, incident),
                               (uintptr_t)pl_problem_title(incident));
            PL_PUSH(*group, incident);
        }
        PL_EACH (group, groups) {
            PL_SORT(*group, by_thread);
            write_group(lister, group);
            PL_RELEASE(*group);
        }
        PL_RELEASE(groups);
    }
}

static void write_limits(struct pl_writer *writer, const struct pl_run *run,
                         const struct pl_incidents *incidents)
{
    bool is_cut = false;
    PL_EACH (thread, run->threads)
        is_cut |= !(*thread)->trace_is_whole;
    const struct {
        bool holds;
        const char *detail;
    } limits[] = {{incidents->lacks_ranks,
                   "some ranks were not measured, so messages and collectives were not compared"},
                  {pl_lacks_messages(run),
                   "the trace lacks some messages, so messages and collectives were not compared"},
                  {is_cut, "past the end of the trace, only deadlocks, crashes, unreceived "
                           "messages and open requests are found"},
                  {incidents->is_incomplete,
                   "some message has no known partner, and the calls after it were not compared"},
                  {incidents->has_crowds, "where several threads of a rank communicate, types, "
                                          "races and buffering were not checked"},
                  {incidents->unwatched_ranks,
                   "races were sought at only the first 1,024 ranks that receive from any rank"},
                  {!pl_has_wound_up(run), "the job did not reach its end, so unreceived messages "
                                          "and open requests were not sought"}};
    for (size_t i = 0; i < PL_COUNT(limits); i++)
        if (limits[i].holds && (run->size > 1 || i == 2))
            PL_INSERT(writer, "unverified", pl_text(limits[i].detail));
}

void pl_write_problems(struct pl_writer *writer, struct pl_paths *paths,
                       const struct pl_standing *standing, struct pl_incidents *incidents)
{
    struct lister lister = {writer, paths};
    pl_find_leftovers(standing, incidents);
    write_crashes(&lister, standing);
    write_deadlocks(&lister, standing);
    write_incidents(&lister, incidents);
    write_limits(writer, standing->run, incidents);
}
