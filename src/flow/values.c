#include "flow/values.h"

#include "flow/rank.h"
#include "flow/windows.h"

/* The news that a call is done carries a result up to this size, to save its reader the request. */
enum {
    MOST_WITH_NEWS = 256
};

/* A rank that gets the data, and the name that it knows it by. */
struct route {
    struct pl_item item;
    int rank;
    uint64_t name;
    bool is_arranged;
};

/* A result that is whatever a future turns out to be. It is a user of both. */
struct forward {
    struct pl_waiter waiter;
    struct pl_item item;
    struct pl_value *value;
    struct pl_outcome outcome;
};

/* Its data is needed here too. */
struct pull {
    struct pl_waiter waiter;
    struct pl_value *value, *future;
};

static struct pl_table listed; /* by name: those that another rank may speak of */
static struct pl_map copies;   /* by name and rank: the routes of own values */
static struct pl_list due, forwards;
static uint64_t live;

static bool is_own(const struct pl_value *value)
{
    return pl_owner_of(value->name) == pl_flow.rank;
}

static struct pl_value *create(uint64_t name)
{
    struct pl_value *value = pl_resize(NULL, 1, sizeof *value);
    *value = (struct pl_value){name, .users = 1, .maker = -1, .holder = -1, .sender = -1};
    live++;
    return value;
}

static void list(struct pl_value *value)
{
    if (!value->is_listed)
        pl_table_add(&listed, value->name, 0, value);
    value->is_listed = true;
}

struct pl_value *pl_value_create(struct parlens_type type, struct pl_blob *data)
{
    struct pl_value *value = create(pl_new_name());
    value->type = type;
    if (data) {
        value->data = data;
        value->size = data->size;
        value->maker = value->holder = pl_flow.rank;
        value->is_done = true;
    }
    return value;
}

struct pl_value *pl_value_named(uint64_t name)
{
    struct pl_value *value = pl_table_get(&listed, name, 0);
    if (!value)
        list(value = create(name));
    return value;
}

static void release_copies(struct pl_value *value)
{
    for (struct route *route; (route = pl_list_shift(&value->routes)); free(route)) {
        if (route->name != value->name || !is_own(value))
            continue;
        pl_map_take(&copies, value->name, (uint64_t)route->rank);
        if (route->rank != pl_flow.rank && route->rank != value->maker)
            PL_WRITE(route->rank, PL_RELEASE, value->name);
    }
    if (is_own(value) && value->maker != pl_flow.rank)
        PL_WRITE(value->maker, PL_RELEASE, value->name);
}

void pl_value_release(struct pl_value *value)
{
    while (value && !--value->users) {
        struct pl_value *alias = value->alias;
        release_copies(value);
        if (value->is_listed)
            pl_table_remove(&listed, value->name, 0);
        pl_blob_release(value->data);
        free(value);
        live--;
        value = alias;
    }
}

void pl_read_release(int sender, struct pl_cursor *in)
{
    (void)sender;
    pl_value_release(pl_table_get(&listed, pl_cursor_varint(in), 0));
}

/* Routes */

static void receive(struct pl_value *value, struct pl_blob *data, int sender)
{
    if (value->data) {
        pl_blob_release(data);
        return;
    }
    value->data = data;
    value->sender = sender == pl_flow.rank ? -1 : sender;
    pl_list_join(&due, &value->until_here);
}

void pl_value_arrives(uint64_t name, struct pl_blob *data, int sender)
{
    /* The owner may have had it with the news, and be finished with it. */
    struct pl_value *value =
        pl_owner_of(name) == pl_flow.rank ? pl_table_get(&listed, name, 0) : pl_value_named(name);
    if (value)
        receive(value, data, sender);
    else
        pl_blob_release(data);
}

static bool goes_with_news(const struct pl_blob *data)
{
    return data->size <= MOST_WITH_NEWS;
}

static void deliver(const struct pl_value *value, int rank, uint64_t name)
{
    if (rank == pl_flow.rank)
        pl_value_arrives(name, pl_blob_share(value->data), rank);
    else if (rank != pl_owner_of(name) || name != value->name || !goes_with_news(value->data))
        pl_send_data(rank, name, value->data);
}

static struct route *add_route(struct pl_value *value, int rank, uint64_t name)
{
    struct route *route = pl_alloc(1, sizeof *route);
    *route = (struct route){.rank = rank, .name = name};
    pl_list_append(&value->routes, &route->item);
    return route;
}

/* Sends the data, or passes the request towards it. Returns the value at which it must wait, or
 * NULL. */
static struct pl_value *arrange(struct pl_value *value, int rank, uint64_t name)
{
    while (!value->data && value->alias)
        value = value->alias;
    bool is_elsewhere = is_own(value) && value->maker >= 0 && value->maker != pl_flow.rank;
    if (value->data && (!is_elsewhere || goes_with_news(value->data))) {
        deliver(value, rank, name);
    } else if (is_elsewhere) {
        PL_WRITE(value->maker, PL_ROUTE, value->name, (uint64_t)rank, name);
    } else {
        return value;
    }
    return NULL;
}

static void route_to(struct pl_value *value, int rank, uint64_t name)
{
    struct pl_value *waiting = arrange(value, rank, name);
    if (waiting)
        add_route(waiting, rank, name);
}

static void arrange_routes(struct pl_value *value)
{
    for (struct pl_item *item = value->routes.first; item; item = item->next) {
        struct route *route = (struct route *)item;
        bool is_there = route->rank == value->maker && route->name == value->name;
        if (!route->is_arranged && !is_there)
            route_to(value, route->rank, route->name);
        route->is_arranged = true;
    }
}

bool pl_is_brought(const struct pl_value *value, int rank)
{
    return rank == value->maker || (rank == pl_flow.rank && value->data) ||
           pl_map_get(&copies, value->name, (uint64_t)rank) != PL_NONE;
}

void pl_bring(struct pl_value *value, int rank)
{
    if (pl_is_brought(value, rank))
        return;
    pl_map_set(&copies, value->name, (uint64_t)rank, 0);
    struct route *route = add_route(value, rank, value->name);
    route->is_arranged =
        value->data || value->alias || (value->maker >= 0 && value->maker != pl_flow.rank);
    if (route->is_arranged)
        route_to(value, rank, value->name);
}

void pl_value_placed(struct pl_value *value, int rank)
{
    value->maker = rank;
    if (rank == pl_flow.rank)
        return;
    list(value);
    arrange_routes(value);
}

void pl_read_route(int sender, struct pl_cursor *in)
{
    (void)sender;
    struct pl_value *value = pl_value_named(pl_cursor_varint(in));
    int rank = (int)pl_cursor_varint(in);
    route_to(value, rank, pl_cursor_varint(in));
}

/* Being done */

static void mark_done(struct pl_value *value, int holder, size_t size, struct pl_outcome outcome)
{
    value->is_done = true;
    value->holder = holder;
    value->size = size;
    pl_list_join(&due, &value->until_done);
    if (is_own(value)) {
        if (value->maker != pl_flow.rank)
            pl_learn_time(value->debt->routine, outcome.ns, outcome.makes_calls);
        pl_learn_size(value->debt->routine, size);
        pl_repay(value);
        return;
    }
    bool has_data = value->data && goes_with_news(value->data);
    pl_buffer *out = PL_WRITE(pl_owner_of(value->name), PL_DONE, value->name, (uint64_t)holder,
                              size, (uint64_t)outcome.ns, outcome.makes_calls, has_data);
    if (has_data)
        pl_put_blob(out, value->data);
}

void pl_read_done(int sender, struct pl_cursor *in)
{
    struct pl_value *value = pl_value_named(pl_cursor_varint(in));
    int holder = (int)pl_cursor_varint(in);
    size_t size = pl_cursor_varint(in);
    struct pl_outcome outcome = {(int64_t)pl_cursor_varint(in)};
    outcome.makes_calls = pl_cursor_varint(in);
    if (pl_cursor_varint(in))
        receive(value, pl_take_blob(in), sender);
    mark_done(value, holder, size, outcome);
}

void pl_value_made(struct pl_value *value, struct pl_blob *data, struct pl_outcome outcome)
{
    value->maker = pl_flow.rank;
    receive(value, data, pl_flow.rank);
    arrange_routes(value);
    mark_done(value, pl_flow.rank, value->data->size, outcome);
}

/* Forwarding */

static void finish_pull(struct pl_waiter *waiter)
{
    struct pull *pull = (struct pull *)waiter;
    receive(pull->value, pl_blob_share(pull->future->data), pl_use(pull->future).from);
    pl_value_release(pull->value);
    pl_value_release(pull->future);
    free(pull);
}

static void pull_through_aliases(struct pl_value *value)
{
    for (; value->alias && !value->data && !value->is_pulled; value = value->alias) {
        struct pl_value *future = value->alias;
        struct pull *pull = pl_alloc(1, sizeof *pull);
        *pull = (struct pull){{.wake = finish_pull}, pl_value_share(value), pl_value_share(future)};
        value->is_pulled = true;
        pl_bring(future, pl_flow.rank);
        pl_list_append(future->data ? &due : &future->until_here, &pull->waiter.item);
    }
}

void pl_await_data(struct pl_value *value, struct pl_waiter *waiter)
{
    pl_list_append(&value->until_here, &waiter->item);
    pull_through_aliases(value);
}

/* Once the data is here, the future has no further use. */
static void finish_forward(struct pl_waiter *waiter)
{
    struct forward *forward = (struct forward *)waiter;
    struct pl_value *value = forward->value;
    struct pl_value *future = value->alias;
    pl_list_remove(&forwards, &forward->item);
    if (future->data)
        receive(value, pl_blob_share(future->data), pl_use(future).from);
    mark_done(value, future->holder, future->size, forward->outcome);
    if (value->data) {
        value->alias = NULL;
        pl_value_release(future);
    }
    pl_value_release(value);
    free(forward);
}

void pl_value_forwarded(struct pl_value *value, struct pl_value *future, struct pl_outcome outcome)
{
    struct forward *forward = pl_alloc(1, sizeof *forward);
    *forward = (struct forward){
        .waiter.wake = finish_forward, .value = pl_value_share(value), .outcome = outcome};
    pl_list_append(&forwards, &forward->item);
    pl_list_append(future->is_done ? &due : &future->until_done, &forward->waiter.item);
    value->maker = pl_flow.rank;
    value->alias = pl_value_share(future);
    list(value);
    arrange_routes(value);
    if (value->until_here.first)
        pull_through_aliases(value);
}

void pl_wake_waiters(void)
{
    for (struct pl_waiter *waiter; (waiter = pl_list_shift(&due));)
        waiter->wake(waiter);
}

struct pl_flow_need pl_use(struct pl_value *value)
{
    const struct pl_blob *data = value->data;
    struct pl_flow_need need = {value->name, data->maker == value->name ? 0 : data->maker,
                                value->sender, data->size};
    value->sender = -1;
    return need;
}

void pl_each_forward(void (*visit)(uint64_t name, uint64_t future, void *context), void *context)
{
    for (struct pl_item *item = forwards.first; item; item = item->next) {
        const struct pl_value *value = PL_HOLDER(item, struct forward, item)->value;
        visit(value->name, value->alias->name, context);
    }
}

uint64_t pl_live_values(void)
{
    return live;
}
