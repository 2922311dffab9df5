#include "symbols/tail_calls.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/source_names.h"

enum {
    LONGEST_CHAIN = 4,
    MAX_NESTING = 200,
    MAX_VISITS = 200
};

struct call_site {
    uint64_t address; /* inside the call instruction */
    Dwarf_Die target;
    bool has_target, is_jump;
};

typedef PL_ARRAY(struct call_site) call_sites;

struct search {
    const char *callee;
    const struct pl_function_finder *elsewhere;
    bool is_directive; /* clang describes no call that it made for one */
    unsigned visits;
};

static bool read_address(Dwarf_Die *entry, unsigned name, uint64_t *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formaddr(dwarf_attr(entry, name, &attribute), out) == 0;
}

/* DWARF 4 has the same under GNU's names. */
static struct call_site read_call_site(Dwarf_Die *entry)
{
    struct call_site site = {0};
    if (read_address(entry, DW_AT_call_return_pc, &site.address) ||
        read_address(entry, DW_AT_low_pc, &site.address))
        site.address--;
    else
        read_address(entry, DW_AT_call_pc, &site.address);
    Dwarf_Attribute attribute;
    site.has_target = (dwarf_attr(entry, DW_AT_call_origin, &attribute) ||
                       dwarf_attr(entry, DW_AT_abstract_origin, &attribute)) &&
                      dwarf_formref_die(&attribute, &site.target);
    site.is_jump =
        dwarf_hasattr(entry, DW_AT_call_tail_call) || dwarf_hasattr(entry, DW_AT_GNU_tail_call);
    return site;
}

static void list_call_sites(Dwarf_Die *scope, int depth, call_sites *out)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            PL_PUSH(*out, read_call_site(&child));
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 depth < MAX_NESTING)
            list_call_sites(&child, depth + 1, out);
    }
}

static bool aims_at_callee(const struct search *search, struct pl_debug_info *debug,
                           struct call_site *site)
{
    return site->has_target &&
           pl_names_same_call(pl_debug_describe(debug, &site->target).function, search->callee);
}

static struct pl_debug_info *find_target(const struct search *search, struct pl_debug_info *debug,
                                         struct call_site *site, Dwarf_Die *out)
{
    const char *symbol = site->has_target ? pl_debug_symbol_of(&site->target) : NULL;
    if (!symbol)
        return NULL;
    return pl_debug_find_definition(debug, &site->target, site->address, out)
               ? debug
               : search->elsewhere->find(search->elsewhere->context, symbol, out);
}

/* For a function that is known to have left by a jump, which is as a rule its last instruction. */
static void locate_last_jump(struct pl_debug_info *debug, Dwarf_Die *function, pl_locations *out)
{
    Dwarf_Addr end;
    if (dwarf_highpc(function, &end) != 0 || !pl_debug_locate(debug, end - 1, out))
        PL_PUSH(*out, pl_debug_describe(debug, function));
}

/* clang does not describe a tail call that has a probe. The address of a jump to the callee, or 0.
 */
static uint64_t find_undescribed_jump(struct pl_debug_info *debug, Dwarf_Die *function,
                                      const char *callee)
{
    enum {
        JUMP = 0xe9,
        JUMP_BYTES = 5
    };
    Dwarf_Addr start;
    Dwarf_Addr end;
    if (dwarf_lowpc(function, &start) != 0 || dwarf_highpc(function, &end) != 0)
        return 0;
    size_t size = pl_excess(end, start);
    const uint8_t *code = pl_elf_bytes_at(pl_debug_file(debug), start, &size);
    for (size_t at = 0; code && at + JUMP_BYTES <= size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 1, sizeof distance);
        const char *symbol =
            code[at] == JUMP ? pl_elf_callee(pl_debug_file(debug),
                                             start + at + JUMP_BYTES + (uint64_t)distance, false)
                             : NULL;
        PL_AUTO_FREE char *name = symbol ? pl_source_name(symbol, true) : NULL;
        if (name && pl_names_same_call(name, callee))
            return start + at;
    }
    return 0;
}

/* Adds the target of the site and what it jumps through, and returns whether that reaches the
 * callee. The target of the first call is added even if no jump is known to: it did run. */
static bool follow(struct search *search, struct pl_debug_info *debug, struct call_site *site,
                   int length, pl_locations *out)
{
    if (aims_at_callee(search, debug, site))
        return true;
    Dwarf_Die function;
    if (length == LONGEST_CHAIN || ++search->visits > MAX_VISITS ||
        !(debug = find_target(search, debug, site, &function)))
        return false;
    call_sites sites = {0};
    list_call_sites(&function, 0, &sites);
    size_t start = out->count;
    size_t jumps = 0;
    size_t ways = 0;
    uint64_t last_jump = 0;
    PL_EACH (jump, sites) {
        if (!jump->is_jump)
            continue;
        jumps++;
        last_jump = jump->address;
        size_t before = out->count;
        if (pl_debug_locate(debug, jump->address, out) &&
            follow(search, debug, jump, length + 1, out))
            ways++;
        else
            out->count = before;
    }
    PL_RELEASE(sites);
    if (ways == 1)
        return true;
    out->count = start;
    if (!length && !jumps)
        last_jump = find_undescribed_jump(debug, &function, search->callee);
    if (!length && (jumps ? !ways && jumps == 1 : last_jump != 0))
        pl_debug_locate(debug, last_jump, out);
    else if (!length && !jumps && search->is_directive)
        locate_last_jump(debug, &function, out);
    else if (ways || (!length && jumps))
        PL_PUSH(*out, pl_debug_describe(debug, &function));
    return ways > 0;
}

void pl_add_tail_callers(struct pl_debug_info *debug, uint64_t address, const char *callee,
                         const struct pl_function_finder *elsewhere, pl_locations *out)
{
    Dwarf_Die function;
    call_sites sites = {0};
    if (pl_debug_function_at(debug, address, &function))
        list_call_sites(&function, 0, &sites);
    struct search search = {callee, elsewhere,
                            pl_equal(callee, PL_CALLBACK) || pl_starts_with(callee, "omp "), 0};
    PL_EACH (site, sites) {
        if (site->address == address && !site->is_jump) {
            follow(&search, debug, site, 0, out);
            break;
        }
    }
    PL_RELEASE(sites);
}
