#include "format/state.h"

void pl_state_deinit(struct pl_state *state)
{
    pl_definitions_deinit(&state->definitions);
    pl_definitions_deinit(&state->observed);
    PL_EACH (thread, state->threads) {
        pl_decoder_deinit(&thread->decoder);
        pl_fold_deinit(&thread->fold);
    }
    PL_RELEASE(state->threads);
    pl_map_deinit(&state->thread_index);
}

struct pl_thread_state *pl_state_thread(struct pl_state *state, uint32_t stream)
{
    struct pl_thread_state *thread = PL_FIND_OR_ADD(state->threads, state->thread_index, stream, 0);
    thread->stream = stream;
    return thread;
}

static bool is_of_thread(uint32_t stream)
{
    return stream != PL_DEFINITION_STREAM && stream != PL_KEEPER_STREAM;
}

static struct pl_definitions *definitions_of(struct pl_state *state, uint32_t stream)
{
    return stream == PL_DEFINITION_STREAM ? &state->definitions : &state->observed;
}

uint64_t pl_state_offset(struct pl_state *state, uint32_t stream)
{
    return is_of_thread(stream) ? pl_state_thread(state, stream)->decoder.at.offset
                                : definitions_of(state, stream)->offset;
}

bool pl_state_apply(struct pl_state *state, uint32_t stream, struct pl_cursor *cursor, size_t goal)
{
    if (!is_of_thread(stream))
        return pl_definitions_read(definitions_of(state, stream), cursor);
    struct pl_thread_state *thread = pl_state_thread(state, stream);
    if (thread->broken)
        return pl_cursor_fail(cursor);
    pl_fold_bytes(&thread->fold, &thread->decoder, cursor, goal);
    thread->broken = cursor->failed;
    return !cursor->failed;
}

/* False if the request's own thread has not been read that far yet. */
static bool settle(struct pl_state *state, const struct pl_foreign_end *end)
{
    uint32_t owner = pl_map_get(&state->thread_index, end->stream, 0);
    if (owner == PL_NONE || state->threads.at[owner].fold.now.requests < end->number)
        return false;
    pl_fold_end_request(&state->threads.at[owner].fold, end);
    return true;
}

void pl_state_settle_requests(struct pl_state *state)
{
    PL_EACH (thread, state->threads) {
        size_t kept = 0;
        PL_EACH (end, thread->fold.foreign_ends)
            if (!settle(state, end))
                thread->fold.foreign_ends.at[kept++] = *end;
        thread->fold.foreign_ends.count = kept;
    }
}
