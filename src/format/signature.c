/* Nothing here allocates: the recorder uses it too. */
#include "format/signature.h"

struct run {
    unsigned element, count;
};

#define ELEMENT_FACTS(id, name, size) {name, size},
static const struct {
    const char *name;
    unsigned size;
} ELEMENTS[PL_ELEMENT_COUNT] = {{"bytes", 1}, PL_ELEMENTS(ELEMENT_FACTS)};

const char *pl_element_name(unsigned element)
{
    return ELEMENTS[element < PL_ELEMENT_COUNT ? element : 0].name;
}

const char *pl_reduction_name(unsigned reduction)
{
#define REDUCTION_NAME(id) #id,
    static const char *const names[] = {"none", PL_REDUCTIONS(REDUCTION_NAME) "its own function"};
    return names[reduction < PL_COUNT(names) ? reduction : 0];
}

/* Past the last, its count is 0. */
static struct run run_at(uint64_t signature, unsigned place)
{
    unsigned bits =
        place < PL_SIGNATURE_RUNS ? signature >> place * PL_SIGNATURE_RUN_BITS & 0xfff : 0;
    return (bits & 15) && (bits & 15) < PL_ELEMENT_COUNT ? (struct run){bits & 15, bits >> 4}
                                                         : (struct run){0};
}

static unsigned count_runs(uint64_t signature)
{
    unsigned count = 0;
    while (run_at(signature, count).count)
        count++;
    return count;
}

/* While a signature is built, this marks one whose only run is longer than it can say. */
static const uint64_t LONG_RUN = PL_SIGNATURE_CUT << 2;

static uint64_t append_run(uint64_t signature, unsigned element, uint64_t count)
{
    unsigned place = count_runs(signature);
    struct run last = place ? run_at(signature, place - 1) : (struct run){0};
    bool goes_on = place && last.element == element;
    if (signature & PL_SIGNATURE_CUT || place - goes_on == PL_SIGNATURE_RUNS ||
        (signature & LONG_RUN && !goes_on))
        return signature | PL_SIGNATURE_CUT;
    place -= goes_on;
    count = PL_MIN(count, PL_LONGEST_RUN + 1) + (goes_on ? last.count : 0);
    signature &= ~(UINT64_C(0xfff) << place * PL_SIGNATURE_RUN_BITS);
    signature |= pl_signature_run(element, (unsigned)PL_MIN(count, PL_LONGEST_RUN))
                 << place * PL_SIGNATURE_RUN_BITS;
    return signature | (count <= PL_LONGEST_RUN ? 0 : place ? PL_SIGNATURE_CUT : LONG_RUN);
}

uint64_t pl_signature_append(uint64_t first, uint64_t next, uint64_t count)
{
    unsigned runs = count_runs(next);
    if (count && runs == 1 && !(next & PL_SIGNATURE_CUT))
        return append_run(first, run_at(next, 0).element,
                          PL_MIN(count, PL_LONGEST_RUN + 1) * run_at(next, 0).count);
    for (; count && !(first & PL_SIGNATURE_CUT); count--) {
        for (unsigned i = 0; i < runs; i++)
            first = append_run(first, run_at(next, i).element, run_at(next, i).count);
        first |= !runs || next & PL_SIGNATURE_CUT ? PL_SIGNATURE_CUT : 0;
    }
    return first;
}

uint64_t pl_signature_finish(uint64_t signature)
{
    unsigned runs = count_runs(signature);
    if (runs == 1 && !(signature & PL_SIGNATURE_CUT))
        return pl_signature_run(run_at(signature, 0).element, 1);
    return runs ? signature & (2 * PL_SIGNATURE_CUT - 1) : 0;
}

struct reader {
    uint64_t signature;
    unsigned place;
    struct run run; /* what is left of it */
};

static bool refill(struct reader *reader)
{
    if (!reader->run.count)
        reader->run = run_at(reader->signature, reader->place++);
    if (!reader->run.count && !(reader->signature & PL_SIGNATURE_CUT)) {
        reader->run = run_at(reader->signature, 0);
        reader->place = 1;
    }
    return reader->run.count;
}

bool pl_signatures_differ(uint64_t sent, uint64_t received, uint64_t bytes, unsigned out[2])
{
    /* Two repeating rows that agree for the sum of their periods agree for good. */
    uint64_t elements_left = UINT64_C(2) * PL_SIGNATURE_RUNS * PL_LONGEST_RUN;
    struct reader a = {sent};
    struct reader b = {received};
    while (sent != received && bytes && elements_left && refill(&a) && refill(&b)) {
        out[0] = a.run.element;
        out[1] = b.run.element;
        if (out[0] != out[1])
            return true;
        unsigned count = PL_MIN(a.run.count, b.run.count);
        a.run.count -= count;
        b.run.count -= count;
        elements_left = pl_excess(elements_left, count);
        bytes = pl_excess(bytes, (uint64_t)count * ELEMENTS[out[0]].size);
    }
    return false;
}
