#include "flow/wire.h"

#include "flow/list.h"
#include "flow/placement.h"
#include "flow/rank.h"
#include "flow/values.h"
#include "flow/workers.h"

enum {
    PIECE_BYTES = 3968, /* within the eager limit of both MPIs' shared memory */
    POSTED_PIECES = 32,
    LEAST_APART = 48 << 10,
    MOST_AT_ONCE = 1 << 30,
    TENDING_NS = 5000,
    PIECE_TAG = 1,
    APART_TAG = 2,
};

/* A message is its length as 8 bytes, its type as one, and its contents. */
struct peer {
    pl_buffer out;
    size_t open; /* where the latest message of `out` starts */
    pl_buffer in;
};

/* Bytes that MPI is working on. */
struct transfer {
    struct pl_item item;
    int rank;
    uint64_t name;
    struct pl_blob *blob; /* or NULL, for pieces */
    pl_buffer pieces;
    PL_ARRAY(pl_request) requests;
    size_t finished;
};

static struct {
    /* Under the rank's lock. */
    struct peer *peers;
    pl_indices written_to;
    struct pl_list to_send, to_receive;
    uint64_t sent, received;

    struct pl_flow_lock lock; /* for MPI and what follows; it is taken before the rank's */
    const struct pl_transport *transport;
    pl_request requests[POSTED_PIECES];
    uint8_t (*pieces)[PIECE_BYTES];
    uint64_t *pieces_sent, pieces_received;
    pl_indices heard_from;
    struct pl_list sending, sending_apart, receiving, arrived;

    atomic_bool has_unsent, is_urgent, is_busy;
    _Atomic int64_t last_tended;
} wire;

static void post_piece(size_t place)
{
    wire.requests[place] = wire.transport->receive(-1, PIECE_TAG, wire.pieces[place], PIECE_BYTES);
}

void pl_wire_open(const struct pl_transport *transport)
{
    wire.transport = transport;
    wire.peers = pl_alloc((size_t)pl_flow.ranks, sizeof *wire.peers);
    wire.pieces_sent = pl_alloc((size_t)pl_flow.ranks, sizeof *wire.pieces_sent);
    wire.pieces = pl_alloc(POSTED_PIECES, PIECE_BYTES);
    for (size_t place = 0; place < POSTED_PIECES; place++)
        post_piece(place);
}

/* Writing */

static void close_message(struct peer *peer)
{
    uint64_t length = peer->out.count - peer->open - sizeof length;
    memcpy(peer->out.at + peer->open, &length, sizeof length);
}

pl_buffer *pl_write(int rank, enum pl_message type)
{
    struct peer *peer = &wire.peers[rank];
    if (peer->out.count)
        close_message(peer);
    else
        PL_PUSH(wire.written_to, (uint32_t)rank);
    peer->open = peer->out.count;
    const uint8_t head[9] = {[8] = (uint8_t)type};
    pl_buffer_add(&peer->out, head, sizeof head);
    wire.sent += type < PL_LOAD;
    atomic_store_explicit(&wire.has_unsent, true, memory_order_relaxed);
    return &peer->out;
}

pl_buffer *pl_write_numbers(int rank, enum pl_message type, const uint64_t *numbers, size_t count)
{
    pl_buffer *out = pl_write(rank, type);
    for (size_t i = 0; i < count; i++)
        pl_buffer_varint(out, numbers[i]);
    return out;
}

void pl_write_to_all(enum pl_message type, uint64_t number)
{
    for (int rank = 0; rank < pl_flow.ranks; rank++)
        if (rank != pl_flow.rank)
            PL_WRITE(rank, type, number);
    pl_hurry();
}

void pl_hurry(void)
{
    atomic_store_explicit(&wire.is_urgent, true, memory_order_relaxed);
}

static void put_blob_head(pl_buffer *out, const struct pl_blob *blob)
{
    pl_buffer_varint(out, blob->size);
    pl_buffer_varint(out, blob->element_size);
    pl_buffer_varint(out, blob->maker);
}

void pl_put_blob(pl_buffer *out, const struct pl_blob *blob)
{
    put_blob_head(out, blob);
    pl_buffer_add(out, blob->bytes, blob->size);
    pl_flow.counts.bytes_sent += blob->size;
}

struct pl_blob *pl_take_blob(struct pl_cursor *in)
{
    uint64_t size = pl_cursor_varint(in);
    struct pl_blob *blob = pl_blob_create(size, (uint32_t)pl_cursor_varint(in));
    blob->maker = pl_cursor_varint(in);
    if (pl_cursor_left(in))
        pl_cursor_copy(in, blob->bytes, size);
    pl_flow.counts.bytes_received += size;
    return blob;
}

static struct transfer *add_transfer(struct pl_list *list, int rank)
{
    struct transfer *transfer = pl_alloc(1, sizeof *transfer);
    transfer->rank = rank;
    pl_list_append(list, &transfer->item);
    return transfer;
}

void pl_send_data(int rank, uint64_t name, struct pl_blob *blob)
{
    pl_buffer *out = PL_WRITE(rank, PL_DATA, name);
    pl_hurry();
    if (blob->size < LEAST_APART) {
        pl_put_blob(out, blob);
        return;
    }
    put_blob_head(out, blob);
    pl_flow.counts.bytes_sent += blob->size;
    add_transfer(&wire.to_send, rank)->blob = pl_blob_share(blob);
    wire.sent++;
}

void pl_read_data(int sender, struct pl_cursor *in)
{
    uint64_t name = pl_cursor_varint(in);
    struct pl_blob *blob = pl_take_blob(in);
    if (blob->size < LEAST_APART) {
        pl_value_arrives(name, blob, sender);
        return;
    }
    struct transfer *transfer = add_transfer(&wire.to_receive, sender);
    transfer->blob = blob;
    transfer->name = name;
}

/* Moving, under the wire's lock alone */

static void start_sending(struct transfer *transfer)
{
    bool is_apart = transfer->blob;
    const char *bytes = is_apart ? transfer->blob->bytes : (const char *)transfer->pieces.at;
    size_t size = is_apart ? transfer->blob->size : transfer->pieces.count;
    size_t step = is_apart ? MOST_AT_ONCE : PIECE_BYTES;
    for (size_t done = 0; done < size; done += step)
        PL_PUSH(transfer->requests,
                wire.transport->send(transfer->rank, is_apart ? APART_TAG : PIECE_TAG, bytes + done,
                                     (int)PL_MIN(size - done, step)));
    wire.pieces_sent[transfer->rank] += is_apart ? 0 : transfer->requests.count;
    pl_list_append(is_apart ? &wire.sending_apart : &wire.sending, &transfer->item);
}

static void start_receiving(struct transfer *transfer)
{
    struct pl_blob *blob = transfer->blob;
    for (size_t done = 0; done < blob->size; done += MOST_AT_ONCE)
        PL_PUSH(transfer->requests,
                wire.transport->receive(transfer->rank, APART_TAG, blob->bytes + done,
                                        (int)PL_MIN(blob->size - done, MOST_AT_ONCE)));
    pl_list_append(&wire.receiving, &transfer->item);
}

static void destroy_transfer(struct transfer *transfer)
{
    pl_blob_release(transfer->blob);
    pl_buffer_deinit(&transfer->pieces);
    PL_RELEASE(transfer->requests);
    free(transfer);
}

/* Moves those that are over to `out`. Past `patience` that are not, it looks no further. */
static void collect(struct pl_list *list, int patience, struct pl_list *out)
{
    for (struct pl_item *item = list->first, *next; item && patience; item = next) {
        struct transfer *transfer = (struct transfer *)item;
        next = item->next;
        while (transfer->finished < transfer->requests.count &&
               wire.transport->test(&transfer->requests.at[transfer->finished], NULL, NULL))
            transfer->finished++;
        if (transfer->finished < transfer->requests.count) {
            patience--;
            continue;
        }
        pl_list_remove(list, item);
        pl_list_append(out, item);
    }
}

static void finish_sends(void)
{
    struct pl_list over = {0};
    collect(&wire.sending, 1, &over);
    collect(&wire.sending_apart, 8, &over);
    for (struct transfer *transfer; (transfer = pl_list_shift(&over));)
        destroy_transfer(transfer);
}

/* Receives from any rank match in the order of their posting, which keeps each rank's order. */
static bool take_piece(void)
{
    size_t place = wire.pieces_received % POSTED_PIECES;
    int sender;
    int size;
    if (!wire.transport->test(&wire.requests[place], &sender, &size))
        return false;
    wire.pieces_received++;
    pl_buffer_add(&wire.peers[sender].in, wire.pieces[place], (size_t)size);
    if (!wire.heard_from.count || PL_LAST(wire.heard_from) != (uint32_t)sender)
        PL_PUSH(wire.heard_from, (uint32_t)sender);
    post_piece(place);
    return true;
}

/* Under both locks */

static void read_messages(int sender)
{
    pl_buffer *in = &wire.peers[sender].in;
    size_t used = 0;
    for (;;) {
        struct pl_cursor rest = pl_cursor_over(in->at + used, in->count - used);
        uint64_t length;
        pl_cursor_copy(&rest, &length, sizeof length);
        const uint8_t *bytes = pl_cursor_take(&rest, length);
        if (rest.failed)
            break;
        struct pl_cursor message = pl_cursor_over(bytes, length);
        enum pl_message type = pl_cursor_byte(&message);
        wire.received += type < PL_LOAD;
        pl_read_message(sender, type, &message);
        used += sizeof length + length;
    }
    in->count -= used;
    if (used)
        memmove(in->at, in->at + used, in->count);
}

static void act_on_arrivals(void)
{
    PL_EACH (sender, wire.heard_from)
        read_messages((int)*sender);
    wire.heard_from.count = 0;
    for (struct transfer *transfer; (transfer = pl_list_shift(&wire.arrived));) {
        wire.received++;
        pl_value_arrives(transfer->name, pl_blob_share(transfer->blob), transfer->rank);
        destroy_transfer(transfer);
    }
    pl_settle();
}

static void take_written(struct pl_list *out)
{
    PL_EACH (rank, wire.written_to) {
        struct peer *peer = &wire.peers[*rank];
        pl_mention_load((int)*rank);
        close_message(peer);
        add_transfer(out, (int)*rank)->pieces = peer->out;
        peer->out = (pl_buffer){0};
    }
    wire.written_to.count = 0;
    pl_list_join(out, &wire.to_send);
    atomic_store_explicit(&wire.has_unsent, false, memory_order_relaxed);
    atomic_store_explicit(&wire.is_urgent, false, memory_order_relaxed);
}

static bool tend_once(void)
{
    for (int taken = 0; taken < POSTED_PIECES && take_piece(); taken++)
        continue;
    collect(&wire.receiving, 8, &wire.arrived);
    bool has_news =
        wire.heard_from.count || wire.arrived.first || wire.has_unsent || wire.is_urgent;
    if (has_news) {
        struct pl_list sends = {0};
        struct pl_list receives = {0};
        pl_lock_rank();
        act_on_arrivals();
        take_written(&sends);
        pl_list_join(&receives, &wire.to_receive);
        pl_wake_helpers();
        pl_unlock_rank();
        for (struct transfer *transfer; (transfer = pl_list_shift(&sends));)
            start_sending(transfer);
        for (struct transfer *transfer; (transfer = pl_list_shift(&receives));)
            start_receiving(transfer);
    }
    finish_sends();
    bool is_busy = wire.sending.first || wire.sending_apart.first || wire.receiving.first;
    atomic_store_explicit(&wire.is_busy, is_busy, memory_order_relaxed);
    atomic_store_explicit(&wire.last_tended, pl_rough_ns(), memory_order_relaxed);
    return has_news;
}

bool pl_tend_wire(void)
{
    bool has_moved = false;
    /* A thread that found the lock taken leaves what is urgent to its holder. */
    for (bool is_due = wire.transport; is_due && pl_try_lock(&wire.lock); is_due = wire.is_urgent) {
        has_moved |= tend_once();
        pl_give_lock(&wire.lock);
    }
    return has_moved;
}

void pl_tend_wire_if_due(int64_t now)
{
    if (wire.transport && (wire.is_urgent || now - wire.last_tended > TENDING_NS))
        pl_tend_wire();
}

bool pl_wire_has_unsent(void)
{
    return wire.has_unsent;
}

int64_t pl_wire_last_tended(void)
{
    return wire.last_tended;
}

bool pl_wire_is_busy(void)
{
    return wire.is_busy;
}

uint64_t pl_messages_sent(void)
{
    return wire.sent;
}

uint64_t pl_messages_received(void)
{
    return wire.received;
}

/* MPI may not be ended with messages on their way, and news of loads may be. */
void pl_wire_close(void)
{
    pl_tend_wire();
    uint64_t expected = wire.transport->sum_for_me(wire.pieces_sent);
    while (wire.pieces_received < expected || wire.sending.first || wire.sending_apart.first) {
        take_piece();
        finish_sends();
    }
    for (size_t place = 0; place < POSTED_PIECES; place++)
        wire.transport->cancel(&wire.requests[place]);
}
