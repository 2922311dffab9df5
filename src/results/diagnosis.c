#include "results/diagnosis.h"

#include "analysis/efficiency.h"
#include "results/wording.h"

struct row {
    struct pl_spot spot;
    struct pl_charge charge;
};

struct rows {
    PL_ARRAY(struct row) all;
    struct pl_map index;
};

static void add_charge(struct rows *rows, struct pl_spot spot, const struct pl_charge *charge)
{
    if (charge->time <= 0 && charge->direct <= 0 && charge->indirect <= 0)
        return;
    struct row *row =
        PL_FIND_OR_ADD(rows->all, rows->index, pl_pair(spot.path, spot.line), (uintptr_t)spot.file);
    row->spot = spot;
    pl_charge_add(&row->charge, charge);
}

static struct pl_value seconds(double nanoseconds)
{
    return pl_real(nanoseconds / 1e9);
}

static struct pl_value path_or_null(uint32_t path)
{
    return pl_only_if(path != PL_NONE, pl_integer(path));
}

static void write_lane(struct pl_writer *writer, const struct pl_makeup *makeup,
                       const struct pl_blame *blame, uint32_t lane)
{
    struct rows rows = {0};
    for (uint32_t i = makeup->first_piece.at[lane]; i < makeup->first_piece.at[lane + 1]; i++) {
        const struct pl_piece *piece = &makeup->pieces.at[i];
        for (uint32_t j = piece->first_part; j < piece->first_part + piece->part_count; j++) {
            const struct pl_part *part = &makeup->parts.at[j];
            add_charge(&rows, (struct pl_spot){part->owner, part->line, part->file},
                       &blame->of_parts[j]);
        }
        if (piece->call == PL_NONE)
            continue;
        const struct pl_path *call = &makeup->paths->nodes.at[piece->call];
        /* A file is used through the C library, whose time is its caller's. */
        bool is_library = call->kind == PL_KIND_IO && call->is_local && call->user != PL_NONE;
        add_charge(&rows,
                   (struct pl_spot){is_library ? call->user : piece->call, call->line, call->file},
                   &blame->of_calls[i]);
    }
    if (lane == blame->first_lane && blame->outside > 0)
        add_charge(&rows,
                   (struct pl_spot){
                       pl_path_entry(makeup->paths, PL_NONE, PL_KIND_STARTUP, "(launch and exit)")},
                   &(struct pl_charge){blame->outside, blame->outside, .waiter = PL_NONE});
    const struct pl_run_thread *thread = makeup->graph->run->threads.at[lane];
    PL_EACH (row, rows.all) {
        const struct pl_charge *charge = &row->charge;
        PL_INSERT(writer, "stored_charges", PL_THREAD_COLUMNS(thread), pl_integer(row->spot.path),
                  pl_text(row->spot.file), pl_nonzero(row->spot.line), seconds(charge->time),
                  seconds(charge->critical), seconds(charge->direct), seconds(charge->indirect),
                  seconds(charge->least_slack),
                  seconds(charge->time > 0 ? charge->slack / charge->time : 0),
                  path_or_null(charge->direct > 0 ? charge->waiter : PL_NONE));
    }
    PL_RELEASE(rows.all);
    pl_map_deinit(&rows.index);
}

void pl_write_charges(struct pl_writer *writer, const struct pl_makeup *makeup,
                      const struct pl_blame *blame)
{
    for (uint32_t lane = 0; lane < makeup->graph->run->threads.count; lane++)
        write_lane(writer, makeup, blame, lane);
}

static void write_finding(struct pl_writer *writer, const struct pl_makeup *makeup,
                          struct pl_finding *finding, size_t position)
{
#define WHY_NAME(id, name) name,
    static const char *const whys[] = {PL_WHYS(WHY_NAME)};
    struct pl_wording wording PL_CLEANUP(pl_wording_deinit) = pl_word_finding(makeup, finding);
    PL_AUTO_FREE char *ranks = pl_ranges_text(&finding->ranks);
    PL_AUTO_FREE char *threads = pl_ranges_text(&finding->threads);
    PL_INSERT(writer, "stored_findings", pl_integer(position), pl_text(whys[finding->why]),
              path_or_null(finding->spot.path), pl_text(finding->spot.file),
              pl_nonzero(finding->spot.line), pl_text(ranks), pl_time(finding->when.from),
              pl_time(finding->when.to), seconds(finding->lost), seconds(finding->gain),
              pl_text(wording.advice), pl_text(wording.title), pl_text(wording.evidence),
              pl_text(wording.fix), seconds((double)makeup->graph->end - finding->gain),
              pl_text(*threads ? threads : NULL), pl_text(finding->loop));
}

static void write_efficiency(struct pl_writer *writer, const struct pl_efficiency *efficiency,
                             bool has_teams)
{
#define ACCOUNT_NAME(id, name) name,
    static const char *const accounts[] = {PL_ACCOUNTS(ACCOUNT_NAME)};
    static const char *const names[] = {
        "parallel", "load_balance",    "serialisation",         "transfer",
        "process",  "process_balance", "process_communication", "thread"};
    enum {
        WITHOUT_TEAMS = 4
    };
    const double values[] = {
        efficiency->load_balance * efficiency->serialisation * efficiency->transfer,
        efficiency->load_balance,
        efficiency->serialisation,
        efficiency->transfer,
        efficiency->process,
        efficiency->process_balance,
        efficiency->process_balance > 0 ? efficiency->process / efficiency->process_balance : 1,
        efficiency->thread};
    for (size_t i = 0; i < (has_teams ? PL_COUNT(names) : WITHOUT_TEAMS); i++)
        PL_INSERT(writer, "efficiency", pl_text(names[i]), pl_real(values[i]));
    for (size_t i = 0; i < PL_COUNT(accounts); i++)
        PL_INSERT(writer, "account", pl_text(accounts[i]), seconds(efficiency->accounts[i]));
}

void pl_write_diagnosis(struct pl_writer *writer, const struct pl_makeup *makeup,
                        const struct pl_blame *blame, bool shares_cores)
{
    pl_findings findings PL_CLEANUP(pl_findings_deinit) = {0};
    struct pl_outcome_times ideal;
    pl_search(makeup, blame, shares_cores, &findings, &ideal);
    for (size_t i = 0; i < findings.count; i++)
        write_finding(writer, makeup, &findings.at[i], i + 1);
    struct pl_efficiency efficiency = pl_find_efficiency(makeup, &ideal);
    write_efficiency(writer, &efficiency, pl_has_teams(&makeup->workers));
}
