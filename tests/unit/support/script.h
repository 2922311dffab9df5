/* Turns a text of invented times into the streams that a recorder would have written.
 *
 * Times are microseconds. A line is "rRANK[.THREAD] START[..END] VERB [WORD]... [+ VERB ...]...":
 *
 *     r0 10..50 Recv peer=1 tag=7 bytes=8 any_peer @main:12>halo:30
 *     r1 40..45 Send peer=0 tag=7 bytes=8 + Recv peer=0     one call that does both
 *     r1 50..60 Wait request=1 + Wait request=2 of=1        requests count from 1; `of` a thread
 *     r1 60..90 Test polls=10 each=2                        a run of failed polls
 *     r0 60..   Barrier group=2                             a call that never returned
 *     r1 60..61 Waitany request=2 index=1                   ends one of those that it was given
 *     r1 62..   Waitany request=1 + Waitany request=3       never returned, and awaits these
 *     r0 1..2   Send peer=1 element=4                       its type, a pl_element
 *     r0 3..4   Reduce root=0 needy reduction=3 balance=1   it needs data; also `element=`
 *     r0 5      free group=2
 *     r0 6      crash signal=11 code=1 at=8 @main:2>f:1     fatal, unless `state=` says otherwise
 *     r0.1 5    begin                                       else it begins at 0, or with Start
 *     r0.1 6..9 Lock id=2 shared + unmet                    a call among threads, which timed out
 *     r0.1 9    Lock tally=100                              calls that were only counted
 *     r1 0      object 1 grid                               names the memory of `object=1`
 *     r1 95     sample @main:3
 *     r1 99     end                                         else it lasts as long as the run
 *     r0 1      Enter @main:2>f:1                           a probed function; also Leave
 *     r0 1      Open name=solve phase @main:3               a region, here a phase
 *     r0 9      Shut name=solve phase @main:5>[solve]       its end, with the region's own frame
 *     r0 2      Add name=cells value=3                      the program's counter; also Set
 *     r0 3..4   File object=1 read=8 written=0              with `tally=`, served by a buffer
 *     r0 0      counters cycles;instructions;               names the values of `counts=`
 *     r0 5      work counts=10,20                           also in a call, sample or sleep
 *     r0 6      Malloc allocated=4,400,1,100                calls, bytes, and both at the peak
 *     r0 6      heap_peak
 *     r0 7      resident bytes=4096 peak=8192
 *     r0 8      switch_off @main:2>f:1                      the probes of the innermost function
 *     group 2 0,1 2,3                                       the members of one side, or of two
 *
 * script_verbs.c lists the verbs. Group 1 holds all ranks. A stack is "main:1" unless given,
 * "main:1b" is another address on the same line, and "main:1py" is a line of a Python script. A
 * mistake in a script aborts. */
#pragma once

#include "base/buffer.h"
#include "format/process.h"
#include "trace/symbol_store.h"

#define SCRIPT_MODULE "/invented/app"

/* What a process's clock shows at a true time, both in nanoseconds. */
typedef int64_t script_clock(uint32_t process, int64_t time);

struct script_site {
    uint64_t key;
    struct pl_op last[2][PL_MAX_OPS]; /* on entering, and on leaving */
    size_t last_count[2];
};

struct script_thread {
    pl_buffer bytes;
    uint64_t ticks;
    bool in_call, has_ended;
    struct pl_stack_memory *stack; /* NULL until it begins */
    struct pl_thread_mark *mark;   /* NULL unless it waits for requests at the end */
    PL_ARRAY(struct script_site) sites;
    PL_ARRAY(struct pl_op) requests; /* how each will end */
};

struct script_process {
    PL_ARRAY(struct script_thread) threads;
    pl_buffer definitions;
    pl_buffer observed;         /* those of the keeper */
    PL_ARRAY(uint64_t) modules; /* hashes of the regions and Python functions, from number 2 */
};

struct script {
    script_clock *clock;             /* NULL for true time */
    struct pl_symbol_store *symbols; /* gets the frames; may be NULL */
    PL_ARRAY(struct script_process) processes;
    int64_t end; /* the latest time named */
};

void script_read(struct script *script, const char *text);

/* Gives every thread that is not in a call its end record. */
void script_end_threads(struct script *script);
uint64_t script_ticks(const struct script *script, uint32_t process, int64_t time);
void script_deinit(struct script *script);

/* Appends what `put`, an expression in `out`, writes. */
#define ADD_RECORD(buffer, put)                             \
    ({                                                      \
        static uint8_t out[PL_MAX_RECORD];                  \
        const uint8_t *end_ = (put);                        \
        pl_buffer_add((buffer), out, (size_t)(end_ - out)); \
    })
