/* The stacks of all threads as one tree of rank sets. */
#include "base/text.h"
#include "base/units.h"
#include "cli/problems.h"
#include "results/status.h"

enum {
    DEEPEST_INDENT = 12,
    LONGEST_CHAIN = 12, /* of frames that the same threads share */
    RANKS_WIDTH = 32
};

/* A function or call; or, with a `state`, the threads that stand in their parent in one way. */
struct branch {
    uint32_t path;
    pl_ranges ranks, threads;
    uint64_t count;
    pl_indices children;
    char *state, *place, *detail;
    uint32_t detail_rank;
    bool details_differ;
    double shortest, longest;
};

struct tree {
    const struct pl_screen *screen;
    const struct pl_paths *paths;
    PL_ARRAY(struct branch) branches; /* the first is the root */
    struct pl_map index;
    bool has_threads;
    size_t room;      /* for further leaves */
    uint64_t unshown; /* threads */
};

static void tree_deinit(struct tree *tree)
{
    PL_EACH (branch, tree->branches) {
        pl_ranges_deinit(&branch->ranks);
        pl_ranges_deinit(&branch->threads);
        PL_RELEASE(branch->children);
        free(branch->state);
        free(branch->place);
        free(branch->detail);
    }
    PL_RELEASE(tree->branches);
    pl_map_deinit(&tree->index);
}

static uint32_t add_thread(struct tree *tree, uint32_t parent, uint64_t key, sqlite3_stmt *row)
{
    struct branch *branch = PL_FIND_OR_ADD(tree->branches, tree->index, parent, key);
    uint32_t index = (uint32_t)(branch - tree->branches.at);
    if (!branch->count++ && parent != PL_NONE)
        PL_PUSH(tree->branches.at[parent].children, index);
    pl_ranges_add(&branch->ranks, (uint32_t)pl_count_in(row, "rank"));
    pl_ranges_add(&branch->threads, (uint32_t)pl_count_in(row, "thread"));
    return index;
}

static void add_stack(struct tree *tree, sqlite3_stmt *row)
{
    pl_indices frames = {0};
    uint64_t path = *pl_text_in(row, "path_id") ? pl_count_in(row, "path_id") : PL_NONE;
    for (; path < tree->paths->nodes.count; path = tree->paths->nodes.at[path].parent)
        PL_PUSH(frames, (uint32_t)path);
    uint32_t at = add_thread(tree, PL_NONE, 0, row);
    while (frames.count) {
        uint32_t frame = frames.at[--frames.count];
        at = add_thread(tree, at, frame, row);
        tree->branches.at[at].path = frame;
    }
    PL_RELEASE(frames);
    const char *state = pl_text_in(row, "state");
    at = add_thread(tree, at, pl_hash_text(pl_hash_text(0, state), pl_text_in(row, "place")), row);
    struct branch *leaf = &tree->branches.at[at];
    double seconds = pl_number_in(row, "for_s");
    if (!leaf->state) {
        leaf->state = pl_copy_text(state);
        leaf->place = pl_copy_text(pl_text_in(row, "place"));
        leaf->detail = pl_copy_text(pl_text_in(row, "detail"));
        leaf->detail_rank = (uint32_t)pl_count_in(row, "rank");
        leaf->shortest = seconds;
    }
    leaf->details_differ |= !pl_equal(leaf->detail, pl_text_in(row, "detail"));
    leaf->shortest = PL_MIN(leaf->shortest, seconds);
    leaf->longest = PL_MAX(leaf->longest, seconds);
    tree->has_threads |= pl_count_in(row, "thread") > 0;
}

static void print_members(const struct tree *tree, struct branch *branch)
{
    PL_AUTO_FREE char *list = pl_ranges_text(&branch->ranks);
    PL_AUTO_FREE char *ranks = pl_shorten_list(list, RANKS_WIDTH);
    pl_print(tree->screen, PL_STYLE_STRONG, "  [%s %s", pl_ranks_word(list), ranks);
    if (!pl_equal(list, ranks))
        pl_print(tree->screen, PL_STYLE_STRONG, ", %s in all",
                 pl_show_count(pl_ranges_tidy(&branch->ranks)).text);
    PL_AUTO_FREE char *threads = pl_ranges_text(&branch->threads);
    if (tree->has_threads)
        pl_print(tree->screen, PL_STYLE_STRONG, "; thread%s %s", strpbrk(threads, ",-") ? "s" : "",
                 threads);
    pl_print(tree->screen, PL_STYLE_STRONG, "]");
}

static void print_leaf(const struct tree *tree, const struct branch *leaf,
                       const struct branch *parent)
{
    const char *state = leaf->state;
    enum pl_style style = pl_matches(state, "deadlocked blocked crashed stopped") ? PL_STYLE_WARNING
                          : pl_equal(state, "computing")                 ? PL_STYLE_COMPUTING
                          : pl_matches(state, "waiting polling in_call") ? PL_STYLE_WAITING
                                                                         : PL_STYLE_FAINT;
    pl_print(tree->screen, style, "%s", pl_equal(state, "in_call") ? "in this call" : state);
    bool is_in_call =
        parent != tree->branches.at && !pl_is_scope(tree->paths->nodes.at[parent->path].kind);
    if (*leaf->place && !is_in_call && !pl_starts_with(leaf->detail, PL_LAST_SEEN))
        pl_print(tree->screen, PL_STYLE_PLAIN, " at %s", leaf->place);
    if (leaf->longest > 0) {
        pl_print(tree->screen, PL_STYLE_PLAIN, " for %s", pl_show_seconds(leaf->shortest).text);
        if (leaf->longest > 1.1 * leaf->shortest)
            pl_print(tree->screen, PL_STYLE_PLAIN, " to %s", pl_show_seconds(leaf->longest).text);
    }
    if (*leaf->detail && leaf->details_differ)
        pl_print(tree->screen, PL_STYLE_PLAIN, ": rank %u %s, ...", leaf->detail_rank,
                 leaf->detail);
    else if (*leaf->detail)
        pl_print(tree->screen, PL_STYLE_PLAIN, ": %s", leaf->detail);
}

static void print_frame(const struct tree *tree, const struct branch *branch)
{
    const struct pl_path *path = &tree->paths->nodes.at[branch->path];
    bool is_call = !pl_is_scope(path->kind);
    const char *file = is_call ? path->file : path->call_file;
    uint32_t line = is_call ? path->line : path->call_line;
    PL_AUTO_FREE char *name = pl_shorten_name(path->name, PL_NAME_WIDTH);
    pl_print(tree->screen, PL_STYLE_PLAIN, "%s", name);
    if (file && line)
        pl_print(tree->screen, PL_STYLE_FAINT, " (%s%s:%u)", is_call ? "" : "from ",
                 pl_base_name(file), line);
}

static int by_rarity(const void *left, const void *right, void *branches)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct branch *all = branches;
    return all[a].count != all[b].count ? PL_COMPARE(all[a].count, all[b].count) : PL_COMPARE(a, b);
}

/* The frame at which a long chain of single calls is taken up again. */
static struct branch *skip_chain(struct tree *tree, struct branch *branch, size_t *skipped)
{
    size_t length = 0;
    for (const struct branch *at = branch; at->children.count == 1; length++)
        at = &tree->branches.at[at->children.at[0]];
    *skipped = length > LONGEST_CHAIN / 2 + 1 ? length - LONGEST_CHAIN / 2 : 0;
    for (size_t i = 0; i < *skipped; i++)
        branch = &tree->branches.at[branch->children.at[0]];
    return branch;
}

static void print_children(struct tree *tree, struct branch *parent, unsigned depth, unsigned chain)
{
    qsort_r(parent->children.at, parent->children.count, sizeof(uint32_t), by_rarity,
            tree->branches.at);
    int indent = 2 * (int)PL_MIN(depth, DEEPEST_INDENT);
    PL_EACH (index, parent->children) {
        struct branch *branch = &tree->branches.at[*index];
        bool is_fork = parent->children.count > 1 || parent == tree->branches.at;
        size_t skipped = 0;
        if (!tree->room) {
            tree->unshown += branch->count;
            continue;
        }
        if (!is_fork && chain == LONGEST_CHAIN / 2)
            branch = skip_chain(tree, branch, &skipped);
        if (skipped)
            pl_print(tree->screen, PL_STYLE_FAINT, "%*s(%zu frames)\n", indent, "", skipped);
        pl_print(tree->screen, PL_STYLE_PLAIN, "%*s", indent, "");
        if (branch->state)
            print_leaf(tree, branch, parent);
        else
            print_frame(tree, branch);
        if (is_fork)
            print_members(tree, branch);
        fputc('\n', tree->screen->file);
        tree->room -= branch->state != NULL;
        if (branch->children.count)
            print_children(tree, branch, depth + 1, is_fork ? 1 : chain + 1);
    }
}

void pl_print_stacks(struct pl_summary *summary, size_t most_branches)
{
    struct tree tree PL_CLEANUP(tree_deinit) = {summary->screen, &summary->report->tables->paths,
                                                .room = most_branches};
    PL_QUERY(row, summary,
             "SELECT rank, thread, state, path_id, place(file, line) AS place, for_s, detail "
             "FROM status WHERE selected(rank) AND (state != 'ended' OR thread + process = 0)");
    while (pl_next_row(row))
        add_stack(&tree, row);
    if (tree.branches.count)
        print_children(&tree, tree.branches.at, 1, 0);
    if (tree.unshown)
        pl_print(summary->screen, PL_STYLE_FAINT,
                 "  (%s more thread%s; parlens status --all shows them)\n",
                 pl_show_count(tree.unshown).text, pl_plural(tree.unshown));
}
