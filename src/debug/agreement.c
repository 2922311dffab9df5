#include "debug/agreement.h"

#include "base/hash.h"

int pl_by_rank(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_deed *)a)->thread->index,
                      ((const struct pl_deed *)b)->thread->index);
}

static union pl_terms terms_of(const struct pl_deed *member)
{
    return (union pl_terms){.tag = member->op.tag};
}

static uint64_t identity_of(const struct pl_deed *member)
{
    uint32_t kind = pl_facts_of(member)->kind;
    return pl_pair(pl_starts_or_ends_runtime(kind) ? kind : 0,
                   (uint32_t)member->op.detail << 16 | (uint32_t)terms_of(member).which << 8 |
                       (member->op.flags & PL_NONBLOCKING));
}

/* 0 unless all members must have the same. */
static uint64_t size_of(const struct pl_deed *member)
{
    return terms_of(member).balance == PL_BALANCE_SAME
               ? PL_MAX(member->op.bytes, member->op.extra) + 1
               : 0;
}

static bool both_differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

enum pl_discord pl_compare_members(const struct pl_deed *a, const struct pl_deed *b)
{
    union pl_terms first = terms_of(a);
    union pl_terms second = terms_of(b);
    if (first.is_unordered || second.is_unordered)
        return PL_AGREED;
    if (identity_of(a) != identity_of(b))
        return PL_OTHER_COLLECTIVE;
    if (a->op.peer >= 0 && b->op.peer >= 0 && a->op.peer != b->op.peer)
        return PL_OTHER_ROOT;
    if (both_differ(first.reduction, second.reduction))
        return PL_OTHER_REDUCTION;
    if (both_differ(first.element, second.element))
        return PL_OTHER_ELEMENT;
    return both_differ(size_of(a), size_of(b)) ? PL_OTHER_SIZE : PL_AGREED;
}

uint64_t pl_hash_member(const struct pl_deed *member)
{
    return pl_hash(pl_hash(identity_of(member), size_of(member)),
                   pl_pair((uint32_t)member->op.peer, (uint32_t)member->op.tag));
}

/* One whose bytes are not what the others' add up to, or `count`. */
static size_t find_unbalanced(const struct pl_deed *members, size_t count)
{
    uint64_t sent = 0;
    uint64_t received = 0;
    for (size_t i = 0; i < count; i++) {
        sent += members[i].op.bytes;
        received += members[i].op.extra;
    }
    for (size_t i = 0; i < count; i++) {
        const struct pl_op *op = &members[i].op;
        union pl_terms terms = terms_of(&members[i]);
        bool has_all = op->detail == PL_SHAPE_ALL_TO_ALL || op->peer == pl_rank_of(&members[i]);
        if (terms.is_unordered)
            return count;
        if ((terms.balance == PL_BALANCE_GATHERS && has_all && op->extra != sent) ||
            (terms.balance == PL_BALANCE_SCATTERS && has_all && op->bytes != received) ||
            (terms.balance == PL_BALANCE_EXCHANGES && sent != received))
            return i;
    }
    return count;
}

/* Boyer and Moore's vote: one of the majority, if there is one. */
static size_t find_typical(const struct pl_deed *members, size_t count)
{
    size_t typical = 0;
    for (size_t i = 0, lead = 0; i < count; i++) {
        typical = lead ? typical : i;
        lead = pl_compare_members(&members[typical], &members[i]) ? lead - 1 : lead + 1;
    }
    return typical;
}

/* Of those whose share is unlike that of the one after them. */
static size_t find_odd_share(const struct pl_deed *members, size_t count, size_t whole)
{
    bool gathers = terms_of(&members[whole]).balance == PL_BALANCE_GATHERS;
    uint64_t each = (gathers ? members[whole].op.extra : members[whole].op.bytes) / count;
    for (size_t i = 0; i < count; i++)
        if (i != whole && (gathers ? members[i].op.bytes : members[i].op.extra) != each)
            return i;
    return (whole + 1) % count;
}

enum pl_discord pl_find_discord(const struct pl_deed *members, size_t count, bool are_all,
                                size_t out[2])
{
    enum pl_discord worst = PL_AGREED;
    out[1] = find_typical(members, count);
    for (size_t i = 0; i < count; i++) {
        enum pl_discord discord = pl_compare_members(&members[i], &members[out[1]]);
        if (discord && (!worst || discord < worst)) {
            worst = discord;
            out[0] = i;
        }
    }
    if (worst || !are_all || (out[1] = find_unbalanced(members, count)) == count)
        return worst;
    out[0] = find_odd_share(members, count, out[1]);
    return PL_OTHER_SIZE;
}
