/* Every file of a run, cut short or changed at random. The sanitizers watch the reading. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "format/block.h"
#include "format/live.h"
#include "format/manifest.h"
#include "support/fixture.h"
#include "support/random.h"

enum {
    TRIALS = 120 /* for each file and kind of damage */
};

static const char SCRIPT[] =
    "group 2 0 1\n"
    "r0 1..2 IRecv peer=1 bytes=8 any_peer @main:2>f:3\n"
    "r0 3..4 IBcast root=1 bytes=4\n"
    "r0 6 sample @main:4>g:5\n r0 7..9 sleep\n r0 9 work switched_out=1\n"
    "r0 10..30 Test polls=5 each=2\n r0 30..33 Test request=1\n"
    "r0.1 35..45 Wait request=2 of=0\n"
    "r0 50..61 Barrier group=2\n r0 62..70 Ssend peer=1 + Recv peer=1 @main:6\n"
    "r0 71..80 Neighbours + from peer=1\n r0 81..82 Write @main:7\n r0 83..84 Write @main:7b\n"
    "r0 85..86 Write @main:7\n r0 87..88 Write @main:7\n r0 89..90 Scan\n"
    "r1 20..21 Send peer=0 bytes=8\n r1 40..41 IBcast root=1\n r1 42..43 Wait\n"
    "r1 60..61 Barrier group=2\n r1 65..70 Ssend peer=0 + Recv peer=0\n"
    "r1 75..80 Neighbours + to peer=0\n r1 88..90 Scan\n"
    "r0 90 object 1 grid\n r0 91..92 Put peer=1 bytes=8 at=64 object=1\n r0 92..93 Flush\n"
    "r0 93..94 Access peer=1\n r0 94..95 Get peer=1 bytes=8 deferred\n r0 95..96 Complete peer=1\n"
    "r0 96..97 RemoteLock + RemoteUnlock\n r0 97..99 Fence\n"
    "r1 90..92 Watch at=64 bytes=8\n r1 93..94 Post peer=0\n r1 94..96 Drain peer=0\n r1 98..99 "
    "Fence\n"
    "r0 100..101 Create\n r0 101 Lock tally=9\n r0 102..104 Await id=2 + Unlock + Lock\n"
    "r0 104..105 Fork\n r0 105..106 Task id=1\n r0 106..110 Close\n r0 110..112 Join\n"
    "r0.2 101..101 Start\n r0.2 103..103 Signal id=2\n r0.2 103..105 Rest + claim\n"
    "r0.2 105..107 Close + unmet + run id=1 + needs id=5\n"
    "r0.2 109..110 Close + resume + finish id=7 + frees id=5\n r0.2 111..111 Exit\n"
    "r0 112 counters cycles;instructions;\n r0 112 object 2 /data\n r0 112 Enter @main:8>h:1\n"
    "r0 113 Open name=a phase @main:8>h:2\n r0 114 sample counts=5,9 @main:8>h:3>[a]>s:4py\n"
    "r0 115..116 File object=2 read=8 counts=1,2\n r0 116 File tally=7 object=2 written=70\n"
    "r0 117 Add name=n value=1.5\n r0 117 Set name=m value=2\n r0 118 work counts=3,4\n"
    "r0 118 Shut name=a phase @main:8>h:4>[a]\n r0 119 Leave @main:8>h:1\n"
    "r0 119 Malloc allocated=4,400,1,100\n r0 119 heap_peak\n r0 119 switch_off @g:1\n"
    "r0 119 resident bytes=4096 peak=8192\n"
    "r0 120..121 Probe peer=1 tag=3 any_peer\n r0 121..122 IRecv peer=1 tag=3 any_peer element=4\n"
    "r0 122..123 Waitany index=1\n r0 123..124 Reduce root=0 needy reduction=3 balance=1\n"
    "r1 120..121 Send peer=0 tag=3 bytes=8 element=9\n r1 121..122 Reduce root=0 reduction=1\n"
    "r1 122 free group=2\n r0 124..125 RemoteLock at=8\n r0 125..126 IRecv peer=1 tag=4\n";

/* Runs that do not finish end in a deadlock, and a second later in a crash. */
static const char BAD_END[] = "r0 127.. Wait\n r1 127.. Ssend peer=0 tag=5\n"
                              "r0.1 1000000 crash at=8 @main:9>f:2\n";

static int64_t skewed(uint32_t process, int64_t time)
{
    return time + (int64_t)process * 5000;
}

struct target {
    const char *file;
    struct run_plan plan;
};

/* These carry checksums. */
static const struct target BLOCK_FILES[] = {
    {"processes/p0.log", {.clock = skewed}},
    {"processes/p0.log", {.compress = true}},
    {"processes/p0.log", {.fate = RUN_UNCLOSED, .clock = skewed}},
    {"processes/p0.log", {.fate = RUN_KILLED}},
    {"processes/p0.log", {.trace_limit = 500}},
    {"processes/p0.tail", {.fate = RUN_UNCLOSED, .trace_limit = 500}},
    {PL_SYMBOL_FILE},
};

static const struct target LIVE_FILE = {"processes/p0.live", {RUN_IN_RINGS, .clock = skewed}};

typedef void damage(const char *path, pl_buffer *bytes, uint64_t *seed);

/* Padding is mostly passed over. */
static size_t random_place(const pl_buffer *bytes, uint64_t *seed)
{
    size_t place = random_below(seed, bytes->count);
    for (int tries = 0; tries < 100 && !bytes->at[place]; tries++)
        place = random_below(seed, bytes->count);
    place += random_magnitude(seed) % 8;
    return PL_MIN(place, bytes->count - 1);
}

static void cut_short(const char *path, pl_buffer *bytes, uint64_t *seed)
{
    (void)path;
    bytes->count = random_place(bytes, seed);
}

static void change_bytes(const char *path, pl_buffer *bytes, uint64_t *seed)
{
    (void)path;
    for (uint32_t left = 1 + random_below(seed, 3); left; left--) {
        size_t place = random_place(bytes, seed);
        bytes->at[place] ^= (uint8_t)(1 + random_magnitude(seed) % 255);
    }
}

static void change_behind_checksums(const char *path, pl_buffer *bytes, uint64_t *seed)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY);
    PL_AUTO_BUFFER payload = {0};
    pl_blocks blocks = {0};
    pl_blocks_scan(descriptor, &blocks);
    size_t chosen = random_below(seed, blocks.count);
    bytes->count = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        assert_true(pl_block_read(descriptor, &blocks.at[i], &payload));
        if (i == chosen)
            change_bytes(path, &payload, seed);
        pl_block_write(bytes, blocks.at[i].header, payload.at, payload.count);
    }
    PL_RELEASE(blocks);
}

/* What the tables show, and what they admit to. */
struct outcome {
    char *profile, *events, *notices;
};

static void outcome_deinit(struct outcome *outcome)
{
    free(outcome->profile);
    free(outcome->events);
    free(outcome->notices);
}

static struct outcome read_outcome(void)
{
    struct outcome outcome;
    outcome.profile =
        pl_copy_text(answer("SELECT rank, path, calls FROM profile WHERE calls UNION ALL "
                            "SELECT rank, counter, value FROM counters UNION ALL "
                            "SELECT rank, filename, bytes_read + bytes_written FROM io UNION ALL "
                            "SELECT rank, path, peak_bytes FROM allocations UNION ALL "
                            "SELECT rank, name, count FROM phases UNION ALL "
                            "SELECT rank, resident_bytes, peak_bytes FROM memory"));
    outcome.events = pl_copy_text(answer("SELECT rank, path, calls, peer, bytes FROM events"));
    outcome.notices = pl_copy_text(answer("SELECT * FROM notices"));
    return outcome;
}

static void assert_loss_is_admitted(const struct outcome *sound, const struct outcome *now)
{
    bool lost_calls = !pl_equal(sound->profile, now->profile);
    bool may_have_lost_calls = strstr(now->notices, "missing") || strstr(now->notices, "left out");
    if (lost_calls && !may_have_lost_calls)
        fail_msg("the profile changed, but the notices are: %s", now->notices);
    if (!lost_calls && !pl_equal(sound->events, now->events) &&
        pl_equal(sound->notices, now->notices))
        fail_msg("the events changed, but the notices are: %s", now->notices);
}

/* With `is_detectable`, whatever is lost must be admitted. */
static void try_damage(const struct target *target, damage *spoil, bool is_detectable)
{
    PL_AUTO_FREE char *script = pl_format("%s%s", SCRIPT, target->plan.fate ? BAD_END : "");
    given_plan(target->plan, script);
    PL_AUTO_FREE char *path = pl_copy_text(run_file(target->file));
    PL_AUTO_BUFFER original = {0};
    PL_AUTO_BUFFER bytes = {0};
    struct outcome sound PL_CLEANUP(outcome_deinit) = read_outcome();
    assert_answer("SELECT count(*) FROM crashes", target->plan.fate ? "1" : "0");
    assert_no_error(pl_read_file(path, &original));
    uint64_t seed = pl_hash_text(target->plan.trace_limit + target->plan.fate, target->file);
    for (int trial = 0; trial < TRIALS; trial++) {
        bytes.count = 0;
        pl_buffer_add(&bytes, original.at, original.count);
        assert_no_error(pl_replace_file(path, bytes.at, bytes.count));
        spoil(path, &bytes, &seed);
        assert_no_error(pl_replace_file(path, bytes.at, bytes.count));
        struct pl_fill_options options = {.window = PL_WHOLE_RUN};
        options.raw = !pl_equal(target->file, PL_TABLE_FILE); /* so stored tables are not used */
        if (!is_detectable && options.raw && trial % 3 == 0)
            options.window = (struct pl_window){5000, 117000};
        struct pl_error *error = try_to_open(options);
        if (error) {
            assert_error_says(error, run_path());
            continue;
        }
        struct outcome now PL_CLEANUP(outcome_deinit) = read_outcome();
        assert_answer("SELECT count(*) FROM run", "1");
        if (!is_detectable)
            glance_and_branch();
        if (is_detectable)
            assert_loss_is_admitted(&sound, &now);
    }
}

static void truncation_is_admitted(void **state)
{
    (void)state;
    for (size_t i = 0; i < PL_COUNT(BLOCK_FILES); i++)
        try_damage(&BLOCK_FILES[i], cut_short, true);
    try_damage(&LIVE_FILE, cut_short, true);
    try_damage(&(struct target){PL_MANIFEST_FILE}, cut_short, true);
    try_damage(&(struct target){PL_TABLE_FILE}, cut_short, true);
}

static void changed_bytes_are_admitted(void **state)
{
    (void)state;
    for (size_t i = 0; i < PL_COUNT(BLOCK_FILES); i++)
        try_damage(&BLOCK_FILES[i], change_bytes, true);
    try_damage(&(struct target){PL_MANIFEST_FILE}, change_bytes, true);
}

static void damage_that_no_checksum_shows_is_survived(void **state)
{
    (void)state;
    for (size_t i = 0; i < PL_COUNT(BLOCK_FILES); i++)
        try_damage(&BLOCK_FILES[i], change_behind_checksums, false);
    try_damage(&LIVE_FILE, change_bytes, false);
}

/* Times beyond 2^58 ns are taken to be that. */
static void times_of_centuries_overflow_nothing(void **state)
{
    (void)state;
    given("r0 1..8000000000000000 Barrier\n r0 8000000000000000..8000000000000001 Recv peer=1\n"
          "r1 2 sample @main:2>f:3\n r1 200000000000000..200000000000001 Barrier\n"
          "r1 200000000000002 work measuring=8000000000000000\n"
          "r1 280000000000000..280000000000001 Ssend peer=0\n"
          "r2 1..2 IBarrier\n r2 3..200000000000000 Test polls=9000000000000000000 each=1\n"
          "r2 200000000000000..200000000000001 Test\n r2.1 1..8000000000000000 sleep\n");
    assert_answer("SELECT rank FROM waits WHERE pattern = 'barrier' AND wait_s > 1e8", "0; 2");
    open_window(1, 250000000000000);
    assert_answer("SELECT name FROM causes ORDER BY direct_s DESC LIMIT 1", "f");
}

static void changed_tables_are_built_again(void **state)
{
    (void)state;
    try_damage(&(struct target){PL_TABLE_FILE}, change_bytes, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(truncation_is_admitted),
        RUN_TEST(changed_bytes_are_admitted),
        RUN_TEST(damage_that_no_checksum_shows_is_survived),
        RUN_TEST(times_of_centuries_overflow_nothing),
        RUN_TEST(changed_tables_are_built_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
