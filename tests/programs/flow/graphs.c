/* graphs FIRST-SEED SEEDS STEPS: makes random graphs of calls, and computes each value serially
 * beside its call. It prints how many values it compared. */
#include <parlens_flow.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 24,
    OBJECTS = 5
};

typedef uint64_t word;

static word mix(word a, word b)
{
    word mixed = (a ^ b >> 29) * 0x9e3779b97f4a7c15 + b;
    return mixed ^ mixed >> 32;
}

/* Takes from no time to some hundreds of microseconds. */
static word grind(word a, word b)
{
    for (word left = b % 7 ? 0 : a % 60000; left; left--)
        a = mix(a, left);
    return mix(a, b);
}

/* Around each limit at which an array travels in another way. */
static size_t length_for(word seed)
{
    static const size_t lengths[] = {0, 1, 31, 32, 33, 490, 700, 6143, 6144, 20000};
    return lengths[seed % 10];
}

static word *fill(word *out, word seed)
{
    for (size_t i = 0; i < length_for(seed); i++)
        out[i] = mix(seed, i);
    return out;
}

static word digest(const word *words, size_t count)
{
    word sum = count;
    for (size_t i = 0; i < count; i++)
        sum = sum * 31 + words[i];
    return sum;
}

static word digest_of_seed(word seed)
{
    word *words = fill(calloc(length_for(seed) + 1, sizeof *words), seed);
    word sum = digest(words, length_for(seed));
    free(words);
    return sum;
}

static word tree_serially(word seed, int depth)
{
    return depth ? mix(tree_serially(seed + 1, depth - 1), tree_serially(seed * 3, depth - 1))
                 : grind(seed, seed);
}

PARLENS_FUNCTION(word, quick, (word, a), (word, b))
{
    return mix(a, b);
}

PARLENS_FUNCTION(word, slow, (word, a), (word, b))
{
    return grind(a, b);
}

PARLENS_FUNCTION(word, picky, (word, a))
{
    if (a % 4 == 0)
        parlens_fail("a multiple of four");
    return a + 1;
}

PARLENS_FUNCTION(word[], expand, (word, seed))
{
    return fill(parlens_array(word, length_for(seed)), seed);
}

PARLENS_FUNCTION(word, fold, (word[], a), (word[], b))
{
    return mix(digest(a, parlens_length(a)), digest(b, parlens_length(b)));
}

PARLENS_FUNCTION(word[], choose, (word, which), (word[], a), (word[], b))
{
    return which % 2 ? a : b;
}

/* Passes the making of an array from rank to rank. */
PARLENS_FUNCTION(word[], relay, (word, seed), (int, hops))
{
    if (!hops)
        return parlens_forward(parlens_call(expand, seed));
    if (seed % 3)
        return parlens_forward(parlens_call(relay, seed, hops - 1));
    return parlens_forward(parlens_call_on(parlens_rank() + hops, relay, seed, hops - 1));
}

/* Waits for its halves, or leaves their joining to another call. */
PARLENS_FUNCTION(word, tree, (word, seed), (int, depth))
{
    if (!depth)
        return grind(seed, seed);
    parlens_future(word) left = parlens_call(tree, seed + 1, depth - 1);
    parlens_future(word) right = parlens_call(tree, seed * 3, depth - 1);
    if (seed % 2)
        return parlens_forward(parlens_call(quick, left, right));
    return mix(parlens_get(left), parlens_get(right));
}

struct cell {
    word state;
    parlens_future(word[]) kept;
};
PARLENS_CLASS(cell);

PARLENS_METHOD(cell, word, stir, (word, with))
{
    return self->state = mix(self->state, with);
}

PARLENS_METHOD(cell, word, stir_later, (word, with))
{
    parlens_reply(self->state);
    self->state = parlens_get(parlens_call(slow, self->state, with));
    return 0;
}

/* Keeps an array, and gives the one before. */
PARLENS_METHOD(cell, word[], swap, (word[], words))
{
    parlens_future(word[]) before = self->kept;
    self->kept = parlens_keep(parlens_share(words));
    return before ? parlens_forward(parlens_last(before)) : NULL;
}

PARLENS_METHOD(cell, void, empty)
{
    if (self->kept)
        parlens_drop(self->kept);
}

/* Each future stands beside the value that it must have; for an array, its digest. */
static struct {
    parlens_future(word) future;
    word value;
    bool fails;
} scalars[SLOTS];

static struct {
    parlens_future(word[]) future;
    word digest;
    bool fails;
} arrays[SLOTS];

static struct {
    parlens_object(cell) name;
    word state, kept;
} cells[OBJECTS];

static word random_state;
static long compared;

static word random_word(void)
{
    return mix(random_state += 0x9e3779b97f4a7c15, 0x12345);
}

static int pick(int count)
{
    return (int)(random_word() % (word)count);
}

static void expect(bool holds, const char *what)
{
    compared++;
    if (!holds)
        parlens_fail("%s differs from the serial one, at %lu", what, (unsigned long)random_state);
}

static void compare_scalar(int slot)
{
    const char *error = parlens_error(scalars[slot].future);
    expect(scalars[slot].fails ? error && strstr(error, "a multiple of four") : !error,
           "a failure");
    if (!error)
        expect(parlens_get(scalars[slot].future) == scalars[slot].value, "a number");
}

static void compare_array(int slot)
{
    expect(!parlens_error(arrays[slot].future) == !arrays[slot].fails, "an array's failure");
    if (arrays[slot].fails)
        return;
    const word *words = parlens_get(arrays[slot].future);
    expect(digest(words, parlens_length(words)) == arrays[slot].digest, "an array");
}

/* A failure that nothing has read would fail the program. */
static void set_scalar(parlens_future(word) future, word value, bool fails)
{
    int slot = pick(SLOTS);
    if (scalars[slot].fails)
        compare_scalar(slot);
    parlens_drop(scalars[slot].future);
    scalars[slot].future = future;
    scalars[slot].value = value;
    scalars[slot].fails = fails;
}

static void set_array(parlens_future(word[]) future, word sum, bool fails)
{
    int slot = pick(SLOTS);
    parlens_drop(arrays[slot].future);
    arrays[slot].future = future;
    arrays[slot].digest = sum;
    arrays[slot].fails = fails;
}

static void take_step(void)
{
    __auto_type a = scalars[pick(SLOTS)];
    __auto_type b = scalars[pick(SLOTS)];
    __auto_type u = arrays[pick(SLOTS)];
    __auto_type v = arrays[pick(SLOTS)];
    __auto_type cell = &cells[pick(OBJECTS)];
    word fresh = random_word();
    int step = pick(40);
    if (step < 6) {
        set_scalar(parlens_call(quick, a.future, b.future), mix(a.value, b.value),
                   a.fails || b.fails);
    } else if (step < 9) {
        set_scalar(parlens_call(slow, a.future, fresh), grind(a.value, fresh), a.fails);
    } else if (step < 12) {
        set_scalar(parlens_call_on(pick(99), slow, fresh, 7), grind(fresh, 7), false);
    } else if (step < 13 && fresh % 4 == 0) {
        set_scalar(parlens_call(picky, a.future), a.value + 1, a.fails || a.value % 4 == 0);
    } else if (step < 16) {
        set_array(parlens_call(expand, a.future), digest_of_seed(a.value), a.fails);
    } else if (step < 18) {
        word *words = fill(parlens_array(word, length_for(fresh)), fresh);
        set_array(parlens_share(words), digest_of_seed(fresh), false);
    } else if (step < 21) {
        set_scalar(parlens_call(fold, u.future, v.future), mix(u.digest, v.digest),
                   u.fails || v.fails);
    } else if (step < 23) {
        set_scalar(parlens_call_on(pick(99), fold, u.future, u.future), mix(u.digest, u.digest),
                   u.fails);
    } else if (step < 25) {
        set_array(parlens_call(choose, a.future, u.future, v.future),
                  a.value % 2 ? u.digest : v.digest, a.fails || u.fails || v.fails);
    } else if (step < 28) {
        set_array(parlens_call(relay, a.future, pick(4)), digest_of_seed(a.value), a.fails);
    } else if (step < 30) {
        int depth = pick(4);
        set_scalar(parlens_call(tree, a.future, depth), tree_serially(a.value, depth), a.fails);
    } else if (step < 34 && !a.fails) {
        cell->state = mix(cell->state, a.value);
        set_scalar(parlens_call(stir, cell->name, a.future), cell->state, false);
    } else if (step < 36 && !a.fails) {
        set_scalar(parlens_call(stir_later, cell->name, a.future), cell->state, false);
        cell->state = grind(cell->state, a.value);
    } else if (step < 38 && !u.fails) {
        set_array(parlens_call(swap, cell->name, u.future), cell->kept, false);
        cell->kept = u.digest;
    } else if (step < 39) {
        compare_scalar(pick(SLOTS));
    } else {
        compare_array(pick(SLOTS));
    }
}

static void try_graph(word seed, int steps)
{
    PARLENS_SCOPE;
    random_state = seed;
    for (int i = 0; i < SLOTS; i++) {
        word fresh = random_word();
        scalars[i] = (__typeof__(*scalars)){parlens_call(quick, fresh, 1), mix(fresh, 1), false};
        arrays[i] =
            (__typeof__(*arrays)){parlens_call(expand, fresh), digest_of_seed(fresh), false};
    }
    for (int i = 0; i < OBJECTS; i++)
        cells[i] = (__typeof__(*cells)){parlens_new(cell), 0, 0};
    for (int step = 0; step < steps; step++)
        take_step();
    for (int i = 0; i < SLOTS; i++) {
        compare_scalar(i);
        compare_array(i);
    }
    for (int i = 0; i < OBJECTS; i++) {
        expect(parlens_get(parlens_call(stir, cells[i].name, 1)) == mix(cells[i].state, 1),
               "a state");
        parlens_call(empty, cells[i].name);
        parlens_delete(cells[i].name);
    }
}

int main(int argc, char **argv)
{
    parlens_start();
    if (argc != 4)
        return 2;
    for (int i = 0; i < atoi(argv[2]); i++)
        try_graph((word)atoi(argv[1]) + (word)i, atoi(argv[3]));
    printf("%ld\n", compared);
}
