/* behaviours SCENARIO: what the runtime promises, on any number of ranks. */
#include <errno.h>
#include <parlens_flow.h>
#include <sys/wait.h>

#include "../faults/common.h"

enum {
    MEGABYTE = 1 << 20
};

struct point {
    double x, y;
    char label[5000];
};

PARLENS_FUNCTION(long, add, (long, a), (long, b))
{
    return a + b;
}

PARLENS_FUNCTION(int, where)
{
    return parlens_rank();
}

PARLENS_FUNCTION(int, where_after, (double, seconds))
{
    usleep((unsigned)(seconds * 1e6));
    return parlens_rank();
}

PARLENS_FUNCTION(int, after_file, (char[], path))
{
    await_file(path);
    return 1;
}

PARLENS_FUNCTION(int, make_file, (char[], path))
{
    return fclose(fopen(path, "w"));
}

PARLENS_FUNCTION(char[], make_bytes, (size_t, count))
{
    return memset(parlens_array(char, count), 7, count);
}

PARLENS_FUNCTION(long, last_byte, (char[], bytes))
{
    return bytes[parlens_length(bytes) - 1];
}

PARLENS_FUNCTION(int, where_with, (char[], bytes))
{
    return parlens_length(bytes) ? parlens_rank() : -1;
}

PARLENS_FUNCTION(uintptr_t, address_of, (char[], bytes))
{
    return (uintptr_t)bytes;
}

PARLENS_FUNCTION(char[], bytes_from, (int, rank), (size_t, count))
{
    return parlens_forward(parlens_call_on(rank, make_bytes, count));
}

PARLENS_FUNCTION(struct point, mirror, (struct point, point))
{
    point.x = -point.x;
    return point;
}

PARLENS_FUNCTION(double, many, (char, a), (short, b), (int, c), (long, d), (float, e), (double, f),
                 (_Bool, g), (long double, h))
{
    return (double)((float)(a + b + c + d) + e + f + g + h);
}

PARLENS_DECLARE_FUNCTION(int, is_odd, (int, n));

PARLENS_FUNCTION(int, is_even, (int, n))
{
    return n ? parlens_forward(parlens_call(is_odd, n - 1)) : 1;
}

PARLENS_FUNCTION(int, is_odd, (int, n))
{
    return n ? parlens_forward(parlens_call(is_even, n - 1)) : 0;
}

PARLENS_FUNCTION(long, fibonacci, (int, n))
{
    if (n < 2)
        return n;
    parlens_future(long) a = parlens_call(fibonacci, n - 1);
    parlens_future(long) b = parlens_call(fibonacci, n - 2);
    return parlens_get(a) + parlens_get(b);
}

PARLENS_FUNCTION(long, divide, (long, a), (long, b))
{
    if (!b)
        parlens_fail("%ld divided by zero", a);
    return a / b;
}

PARLENS_FUNCTION(long, reads_quotient, (long, b))
{
    return parlens_get(parlens_call(divide, 1, b));
}

struct buffer {
    long items[4], taken, put;
    _Atomic int inside;
};
PARLENS_CLASS(buffer);

PARLENS_GUARDED_METHOD(buffer, self->put - self->taken < 4, void, put, (long, item))
{
    self->items[self->put++ % 4] = item;
}

PARLENS_GUARDED_METHOD(buffer, self->put > self->taken, long, take)
{
    return self->items[self->taken++ % 4];
}

PARLENS_GUARDED_METHOD(buffer, ticket == self->put, long, in_turn, (long, ticket))
{
    self->put++;
    return ticket;
}

PARLENS_METHOD(buffer, long, count, (long, by))
{
    CHECK(!self->inside++);
    self->put += by;
    self->inside--;
    return self->put;
}

PARLENS_METHOD(buffer, void, count_slowly, (char[], bytes))
{
    usleep(bytes[0] ? 200 : 300000);
    self->put += bytes[0];
}

PARLENS_METHOD(buffer, int, reply_then_wait, (char[], path))
{
    parlens_reply(5);
    announce(0);
    await_file(path);
    self->put = 9;
    return 0;
}

PARLENS_METHOD(buffer, void, break_down)
{
    parlens_fail("broken");
}

PARLENS_METHOD(buffer, long, ask, (parlens_object(buffer), other), (parlens_object(buffer), back))
{
    return parlens_get(parlens_call(ask, other, back, other)); /* @asks */
}

PARLENS_GUARDED_METHOD(buffer, parlens_get(parlens_call(where)) >= 0, void, has_busy_guard)
{
}

PARLENS_FUNCTION(long, count_often, (parlens_object(buffer), counter), (int, times))
{
    for (int i = 1; i < times; i++)
        parlens_drop(parlens_call(count, counter, 1));
    return parlens_forward(parlens_call(count, counter, 1));
}

PARLENS_FUNCTION(char[], returns_own_memory)
{
    static char own[64];
    return own + 32;
}

PARLENS_FUNCTION(int, replies_twice)
{
    parlens_reply(1);
    parlens_reply(2);
    return 3;
}

PARLENS_FUNCTION(void, say, (char[], text))
{
    usleep(20000);
    puts(text);
}

PARLENS_FUNCTION(long, reads_at_leaves, (parlens_object(buffer), counter), (int, depth))
{
    if (!depth)
        return parlens_get(parlens_call(count, counter, 1)) > 0;
    parlens_future(long) a = parlens_call(reads_at_leaves, counter, depth - 1);
    parlens_future(long) b = parlens_call(reads_at_leaves, counter, depth - 1);
    return parlens_get(a) + parlens_get(b);
}

PARLENS_FUNCTION(void, feed, (parlens_object(buffer), counter))
{
    char *bytes = memset(parlens_array(char, MEGABYTE), 1, MEGABYTE);
    parlens_call(count_slowly, counter, parlens_share(bytes));
}

PARLENS_FUNCTION(void, take_then_put, (parlens_object(buffer), queue),
                 (parlens_object(buffer), done))
{
    for (long i = 0; i < 10000; i++)
        parlens_drop(i < 5000 ? parlens_call(take, queue) : parlens_call(count, queue, 1));
    parlens_call(count, done, 1);
}

PARLENS_FUNCTION(char[], made_in_scope)
{
    PARLENS_SCOPE;
    return memset(parlens_array(char, MEGABYTE), 7, MEGABYTE);
}

static void returns_from_scope(void)
{
    CHECK(parlens_get(parlens_call(last_byte, parlens_call(made_in_scope))) == 7);
}

/* There is no room for a stack for each leaf, while the object is held up. */
static void many_readers(void)
{
    parlens_object(buffer) counter = parlens_new_on(1, buffer);
    parlens_call(count_slowly, counter, parlens_text(""));
    CHECK(parlens_get(parlens_call(reads_at_leaves, counter, 15)) == 1 << 15);
}

/* A window must widen though the job never stands still. */
static void polled_guards(void)
{
    parlens_object(buffer) done = parlens_new_on(0, buffer);
    parlens_call_on(1, take_then_put, parlens_new_on(1, buffer), done);
    while (!parlens_get(parlens_last(parlens_call(count, done, 0))))
        continue;
}

static void many_feeders(void)
{
    parlens_object(buffer) counter = parlens_new_on(1, buffer);
    for (int i = 0; i < 1500; i++)
        parlens_call(feed, counter);
}

static void values(void)
{
    struct point point = {1, 2, "here"};
    char text[] = "abc";
    parlens_future(struct point) mirrored = parlens_call_on(1, mirror, point);
    parlens_future(long) last = parlens_call_on(1, last_byte, parlens_copy(text, 3));
    point.x = text[2] = 0;
    CHECK(parlens_get(mirrored).x == -1 && parlens_get(last) == 'c');
    CHECK(strcmp(parlens_get(parlens_call(mirror, mirrored)).label, "here") == 0);
    CHECK(parlens_get(parlens_call_on(1, many, 1, 2, 3, parlens_call(add, 2, 2), 5, 6, 1, 8)) ==
          30);
    CHECK(parlens_length(parlens_get(parlens_call_on(1, make_bytes, 0))) == 0);
    errno = EDOM;
    CHECK(parlens_get(parlens_call_on(-1, where)) == parlens_ranks() - 1 && errno == EDOM);
}

/* The first call cannot end before main has gone on. */
static void returns_at_once(void)
{
    parlens_future(int) held = parlens_call(after_file, parlens_text("go"));
    parlens_future(int) next = parlens_call(is_odd, held);
    CHECK(fclose(fopen("go", "w")) == 0 && parlens_get(next) == 1);
}

/* These need a second thread or rank. */
static void runs_while_main_computes(void)
{
    for (int i = 0; i < 100; i++)
        parlens_get(parlens_call(where));
    parlens_call(make_file, parlens_text("made"));
    await_file("made");
}

static void early_reply(void)
{
    parlens_object(buffer) object = parlens_new_on(1, buffer);
    parlens_future(int) reply = parlens_call(reply_then_wait, object, parlens_text("go"));
    parlens_future(long) later = parlens_call(count, object, 0);
    await_file("ready-0"); /* so that main's own thread does not take the method */
    CHECK(parlens_get(reply) == 5 && fclose(fopen("go", "w")) == 0 && parlens_get(later) == 9);
}

static void recursion(void)
{
    CHECK(parlens_get(parlens_call(fibonacci, 20)) == 6765);
    CHECK(parlens_get(parlens_call(is_even, 30001)) == 0);
}

static void no_copies(void)
{
    char *bytes = parlens_array(char, MEGABYTE);
    CHECK(parlens_get(parlens_call_on(0, address_of, parlens_share(bytes))) == (uintptr_t)bytes);
    parlens_future(char[]) made = parlens_call_on(0, make_bytes, MEGABYTE);
    CHECK(parlens_get(parlens_call_on(0, address_of, made)) == (uintptr_t)parlens_get(made));
}

/* On four ranks, 3 MB go from 1 to 2, and 5 MB from 3 to 2. */
static void straight(void)
{
    parlens_future(char[]) made = parlens_call_on(1, make_bytes, (size_t)3 * MEGABYTE);
    CHECK(parlens_get(parlens_call_on(2, last_byte, made)) == 7);
    CHECK(parlens_get(parlens_call_on(2, last_byte, made)) == 7);
    parlens_future(char[]) forwarded = parlens_call_on(1, bytes_from, 3, (size_t)5 * MEGABYTE);
    CHECK(parlens_get(parlens_call_on(2, last_byte, forwarded)) == 7);
}

static void placement(void)
{
    int last = parlens_ranks() - 1;
    parlens_future(char[]) bytes = parlens_call_on(last, make_bytes, (size_t)8 * MEGABYTE);
    parlens_get(parlens_call_on(last, last_byte, bytes));
    usleep(100000); /* for the news that the rank is idle */
    CHECK(parlens_get(parlens_call(where_with, bytes)) == last);

    parlens_call_on(last, after_file, parlens_text("go"));
    parlens_future(int) places[24];
    int calls_on[64] = {0};
    for (int i = 0; i < 24; i++)
        places[i] = parlens_call(where_after, 0.01);
    usleep(100000);
    CHECK(fclose(fopen("go", "w")) == 0);
    for (int i = 0; i < 24; i++)
        calls_on[parlens_get(places[i])]++;
    CHECK(calls_on[1] > calls_on[last] && calls_on[2] > calls_on[last]);
}

static void guards(void)
{
    parlens_object(buffer) queue = parlens_new_on(1, buffer);
    parlens_future(long) first = parlens_call(take, queue);
    for (long i = 0; i < 20; i++)
        parlens_call(put, queue, i);
    CHECK(parlens_get(first) == 0);
    for (long i = 1; i < 20; i++)
        CHECK(parlens_get(parlens_call(take, queue)) == i);
    parlens_future(long) second = parlens_call(in_turn, queue, 21);
    CHECK(parlens_get(parlens_call(in_turn, queue, 20)) == 20 && parlens_get(second) == 21);
}

/* More calls than a window holds must be made before any can run. */
static void window_widens(void)
{
    parlens_object(buffer) queue = parlens_new_on(1, buffer);
    parlens_future(long) last = parlens_call(take, queue);
    for (long i = 1; i < 5000; i++)
        last = parlens_call(take, queue);
    for (long i = 0; i < 5000; i++)
        parlens_call(put, queue, i);
    CHECK(parlens_get(last) == 4999);
}

static void one_at_a_time(void)
{
    parlens_object(buffer) counter = parlens_new(buffer);
    parlens_future(long) all = parlens_call(add, 0, 0);
    for (int i = 0; i < 8; i++)
        all = parlens_call(add, all, parlens_call_on(i, count_often, counter, 2000));
    parlens_get(all);
    CHECK(parlens_get(parlens_call(count, counter, 0)) == 16000);
}

/* In MiB. getrusage would count what the parent held before the exec. */
static void print_peak(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10) / 1024);
    fclose(status);
}

static void million_calls(void)
{
    parlens_object(buffer) counter = parlens_new_on(1, buffer);
    parlens_future(long) sum = parlens_call(add, 0, 0);
    for (int i = 0; i < 500000; i++)
        sum = parlens_call(add, parlens_last(sum), parlens_last(parlens_call(count, counter, 1)));
    CHECK(parlens_get(sum) == 500000L * 500001 / 2);
    print_peak();
}

/* A quick producer and a slow consumer of 1.5 GB in all. */
static void large_results(void)
{
    parlens_object(buffer) counter = parlens_new_on(0, buffer);
    for (int i = 0; i < 1500; i++) {
        PARLENS_SCOPE;
        parlens_call(count_slowly, counter, parlens_call_on(1, make_bytes, MEGABYTE));
    }
    CHECK(parlens_get(parlens_call(count, counter, 0)) == 7L * 1500);
}

static void failures(void)
{
    parlens_future(long) quotient = parlens_call_on(1, divide, 6, 0); /* @divides */
    parlens_future(long) sum = parlens_call_on(2, add, quotient, 1);
    puts(parlens_error(parlens_call(add, sum, 1))); /* @adds */
    puts(parlens_error(parlens_call_on(1, reads_quotient, 0)));
    CHECK(!parlens_error(parlens_call(divide, 6, 2)));

    parlens_object(buffer) object = parlens_new_on(1, buffer);
    parlens_future(long) waiting = parlens_call(take, object);
    parlens_call(break_down, object);
    puts(parlens_error(waiting));
    object = parlens_new_on(1, buffer);
    parlens_delete(object);
    puts(parlens_error(parlens_call(count, object, 1)));
    puts(parlens_error(parlens_call_on(1, returns_own_memory)));
}

static void reads_failure(void)
{
    parlens_call(take, parlens_new_on(1, buffer));
    parlens_get(parlens_call_on(1, divide, 6, 0));
}

static void unread_failure(void)
{
    parlens_call(add, parlens_call_on(1, divide, 6, 0), 1);
}

static void fails_after_reply(void)
{
    CHECK(parlens_get(parlens_call_on(1, replies_twice)) == 1);
}

static void cycle(void)
{
    parlens_object(buffer) a = parlens_new_on(0, buffer);
    parlens_object(buffer) b = parlens_new_on(1, buffer);
    parlens_get(parlens_call(ask, a, b, a)); /* @first_ask */
}

static void guard_never_holds(void)
{
    parlens_call(add, parlens_call(take, parlens_new_on(1, buffer)), 1);
}

static void exit_waits(void)
{
    parlens_call_on(1, say, parlens_text("said"));
}

static void exits_with_status(void)
{
    parlens_call(take, parlens_new_on(1, buffer));
    exit(7);
}

static void forks(void)
{
    int status;
    parlens_future(int) place = parlens_call(where_after, 0.01);
    if (fork() == 0)
        exit(3);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 3 && parlens_get(place) >= 0);
}

static void wrong_type(void)
{
    parlens_call(add, 1, (parlens_future(long))(uintptr_t)parlens_call(where));
}

static void dropped(void)
{
    parlens_future(long) sum = parlens_call(add, 1, 2);
    parlens_call(add, parlens_last(sum), 1);
    parlens_call(add, sum, 1);
}

static void no_object(void)
{
    parlens_object(buffer) object = {0};
    parlens_call(count, object, 1);
}

static void huge_array(void)
{
    parlens_array(double, SIZE_MAX / 2);
}

static void busy_guard(void)
{
    parlens_call(has_busy_guard, parlens_new_on(0, buffer));
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(values),
                                                SCENARIO(returns_from_scope),
                                                SCENARIO(many_readers),
                                                SCENARIO(polled_guards),
                                                SCENARIO(many_feeders),
                                                SCENARIO(returns_at_once),
                                                SCENARIO(runs_while_main_computes),
                                                SCENARIO(early_reply),
                                                SCENARIO(recursion),
                                                SCENARIO(no_copies),
                                                SCENARIO(straight),
                                                SCENARIO(placement),
                                                SCENARIO(guards),
                                                SCENARIO(window_widens),
                                                SCENARIO(one_at_a_time),
                                                SCENARIO(million_calls),
                                                SCENARIO(large_results),
                                                SCENARIO(failures),
                                                SCENARIO(reads_failure),
                                                SCENARIO(unread_failure),
                                                SCENARIO(fails_after_reply),
                                                SCENARIO(cycle),
                                                SCENARIO(guard_never_holds),
                                                SCENARIO(exit_waits),
                                                SCENARIO(exits_with_status),
                                                SCENARIO(forks),
                                                SCENARIO(wrong_type),
                                                SCENARIO(dropped),
                                                SCENARIO(no_object),
                                                SCENARIO(huge_array),
                                                SCENARIO(busy_guard),
                                                {NULL, NULL}};
    if (argc > 1 && strcmp(argv[1], "not_started") == 0)
        parlens_call(where);
    parlens_start();
    return play(scenarios, argc, argv);
}
