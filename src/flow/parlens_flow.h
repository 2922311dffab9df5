/* Dataflow objects: parallel programs that read as serial ones. For C11 with gcc or clang.
 *
 *     PARLENS_FUNCTION(int, add, (int, a), (int, b)) { return a + b; }
 *
 *     int main(void)
 *     {
 *         parlens_start();
 *         parlens_future(int) x = parlens_call(add, 1, 2);
 *         parlens_future(int) y = parlens_call(add, x, 3);
 *         return parlens_get(y) != 6;
 *     }
 *
 * A type T is a number, a structure without pointers, or an array of those, written `double[]`.
 * Only main and the calls themselves may use these functions. A misuse fails the call that made it;
 * in main, it ends the program with a message and status 1. */
#pragma once

#include "parlens_flow_macros.h"

/* Returns on rank 0 only; the other ranks serve it. The program's exit waits for all calls. */
PARLENS_API void parlens_start(void);

/* Where the caller runs; how many ranks there are; and how many threads they have together. */
PARLENS_API int parlens_rank(void);
PARLENS_API int parlens_ranks(void);
PARLENS_API int parlens_threads(void);

/* Functions and objects */

/* PARLENS_FUNCTION(T, name, (T, parameter)...) { body }, with up to eight parameters. It must keep
 * no state, since a call runs on any rank. An array arrives as a pointer to constant elements. */
#define PARLENS_FUNCTION(result, ...) PARLENS_DEFINE_FUNCTION(result, __VA_ARGS__, )

/* PARLENS_CLASS(grid); makes a class of `struct grid`. An object is a plain value: its name, which
 * holds on every rank. Its member `rank` says where it lives. */
#define PARLENS_CLASS(class) \
    parlens_object(class)    \
    {                        \
        uint64_t name;       \
        int rank;            \
    }
#define parlens_object(class) struct parlens_object_##class

/* PARLENS_METHOD(class, T, name, (T, parameter)...) { body }. The body has `self`. A call gives the
 * object as its first argument. An object runs one method at a time, in each caller's order. */
#define PARLENS_METHOD(class, result, ...) PARLENS_DEFINE_METHOD(class, 1, result, __VA_ARGS__, )

/* A call is set aside while `guard`, an expression in `self` and the parameters, is false. */
#define PARLENS_GUARDED_METHOD(class, guard, result, ...) \
    PARLENS_DEFINE_METHOD(class, guard, result, __VA_ARGS__, )

/* For headers, and for calls that come before the definition. */
#define PARLENS_DECLARE_FUNCTION(result, ...) PARLENS_DECLARE(0, result, __VA_ARGS__, )
#define PARLENS_DECLARE_METHOD(class, result, ...) \
    PARLENS_DECLARE_ON_CLASS(class, result, __VA_ARGS__, )

/* The state starts as zeroes. Any rank that is given is taken modulo their number. */
#define parlens_new(class) parlens_new_on(parlens_next_rank(), class)
#define parlens_new_on(place, class) \
    ((parlens_object(class)){parlens_new_name(), parlens_wrap_rank(place)})

/* After the caller's earlier calls on it. Later calls fail. */
#define parlens_delete(object) PARLENS_DELETE(object, PARLENS_UNIQUE)

/* Calls and futures */

#define parlens_future(type) PARLENS_FUTURE(PARLENS_SOLID(type))

/* parlens_call(name, argument...) gives a future. Each argument is a value, or a future of one.
 * It blocks only if the caller has too many calls pending. */
#define parlens_call(...) PARLENS_CALL(0, 0, PARLENS_UNIQUE, __VA_ARGS__, )
#define parlens_call_on(rank, ...) PARLENS_CALL(1, rank, PARLENS_UNIQUE, __VA_ARGS__, )

/* Waits for the value. An array lasts as long as the future. If the call has failed, so does the
 * reader. */
#define parlens_get(future) PARLENS_GET(future, PARLENS_UNIQUE)

/* Waits, and gives NULL, or why the call failed. The text lasts as long as the future. */
#define parlens_error(future) parlens_read_error(PARLENS_HANDLE(future))

/* Inside a body */

/* Gives the result now, as a value or a future. The body goes on, and what it returns is ignored.
 */
#define parlens_reply(...) PARLENS_REPLY(PARLENS_UNIQUE, __VA_ARGS__)

/* `return parlens_forward(future);` makes a future the result, without waiting for it. */
#define parlens_forward(future) (parlens_reply(future), PARLENS_NO_RESULT)

/* Leaves the body at once. The call fails, with all that depend on it, and so does its object. */
PARLENS_API __attribute__((noreturn, format(printf, 1, 2))) void parlens_fail(const char *, ...);

/* Arrays */

/* Uninitialised elements, to fill and then to return or share. They must not change afterwards. */
#define parlens_array(type, count) ((__typeof__(type) *)parlens_allocate(count, sizeof(type)))

/* Of an array from parlens_array, from parlens_get, or that is a parameter. */
PARLENS_API size_t parlens_length(const void *array);

/* A future of such an array, with no copy; of a copy of any elements; and of a string. */
#define parlens_share(array) \
    ((parlens_future(__typeof__(PARLENS_PLAIN(*(array)))[]))PARLENS_SHARE(array))
#define parlens_copy(elements, count) \
    ((parlens_future(__typeof__(PARLENS_PLAIN(*(elements)))[]))PARLENS_COPY(elements, count))
#define parlens_text(text) ((parlens_future(char[]))parlens_copy_text(text))

/* Lifetimes. Futures and arrays belong to the call that made them, or to main, until that ends. A
 * value is freed once its future is gone, and the calls that need it are done. */

/* Gives up a future now. Its call still runs. */
#define parlens_drop(future) parlens_drop_handle(PARLENS_HANDLE(future))

/* As an argument, this gives the future up with that call: x = parlens_call(f, parlens_last(x)). */
#define parlens_last(future) \
    ((__typeof__(PARLENS_PLAIN(future)))(PARLENS_HANDLE(future) | PARLENS_LAST_USE))

/* `PARLENS_SCOPE;` gives up, at the end of its block, all that was made after it. */
#define PARLENS_SCOPE                                                                  \
    __attribute__((cleanup(parlens_close_scope), unused)) const uint64_t PARLENS_JOIN( \
        parlens_scope_, PARLENS_UNIQUE) = parlens_open_scope()

/* Returns the future, which now lasts until it is dropped: past a scope, or in an object's state.
 */
#define parlens_keep(future) \
    ((__typeof__(PARLENS_PLAIN(future)))parlens_keep_handle(PARLENS_HANDLE(future)))
