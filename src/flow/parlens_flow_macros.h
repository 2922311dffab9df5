/* What the macros of parlens_flow.h expand to. Programs use none of it directly, but are compiled
 * against it: the structures and functions here must stay as they are. */
#pragma once
#ifndef PARLENS_FLOW_BUILD
#pragma GCC system_header
#endif

#include <stddef.h>
#include <stdint.h>

#define PARLENS_API __attribute__((visibility("default")))

enum {
    PARLENS_MOST_PARAMETERS = 9, /* with a method's object */
    PARLENS_LAST_USE = 1
};

struct parlens_type {
    uint32_t size; /* of an element, in an array */
    uint8_t sort;  /* 'i' for integers, 'f' for reals, 'c' for complex numbers, else 's' */
    uint8_t is_array;
};

struct parlens_function {
    const char *name, *file;
    void (*body)(void);
    void (*enter)(void *self, const void *const *arguments, void *result);
    int (*guard)(void *self, const void *const *arguments); /* NULL unless it is a method */
    const char *guard_text, *parameter_names;
    size_t digest, state_size;
    int parameter_count;
    struct parlens_type result, parameters[PARLENS_MOST_PARAMETERS + 1];
    void *runtime;
};

struct parlens_site {
    struct parlens_function *function;
    size_t digest;
    const char *file;
    int line;
    void *runtime;
};

struct parlens_argument {
    const void *value; /* NULL for a future */
    uintptr_t future;
};

PARLENS_API void parlens_register(struct parlens_function *function);
PARLENS_API uintptr_t parlens_submit(struct parlens_site *site, int is_placed, int rank,
                                     const struct parlens_argument *arguments);
PARLENS_API void parlens_delete_object(struct parlens_site *site, uint64_t name, int rank);
PARLENS_API void parlens_read(uintptr_t future, struct parlens_type type, void *out);
PARLENS_API const char *parlens_read_error(uintptr_t future);
PARLENS_API void parlens_give_reply(struct parlens_argument result);
PARLENS_API uint64_t parlens_new_name(void);
PARLENS_API int parlens_next_rank(void);
PARLENS_API int parlens_wrap_rank(int rank);
PARLENS_API void *parlens_allocate(size_t count, size_t size);
PARLENS_API uintptr_t parlens_share_array(const void *array, struct parlens_type type);
PARLENS_API uintptr_t parlens_copy_array(const void *elements, size_t count,
                                         struct parlens_type type);
PARLENS_API uintptr_t parlens_copy_text(const char *text);
PARLENS_API void parlens_drop_handle(uintptr_t future);
PARLENS_API uintptr_t parlens_keep_handle(uintptr_t future);
PARLENS_API uint64_t parlens_open_scope(void);
PARLENS_API void parlens_close_scope(const uint64_t *scope);

/* The preprocessor. Lists end in an empty item, so that none is empty as a whole. */

#define PARLENS_UNIQUE __COUNTER__
#define PARLENS_JOIN(a, b) PARLENS_JOIN_NOW(a, b)
#define PARLENS_JOIN_NOW(a, b) a##b
#define PARLENS_QUOTE(a) PARLENS_QUOTE_NOW(a)
#define PARLENS_QUOTE_NOW(a) #a
#define PARLENS_FIRST(a, b) a
#define PARLENS_SECOND(...) PARLENS_SECOND_NOW(__VA_ARGS__, )
#define PARLENS_SECOND_NOW(a, b, ...) b
#define PARLENS_COUNT(...) PARLENS_ELEVENTH(__VA_ARGS__, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )
#define PARLENS_ELEVENTH(a, b, c, d, e, f, g, h, i, j, k, ...) k

/* act(with, place from the end, item) for each item. */
#define PARLENS_EACH(act, with, ...) \
    PARLENS_JOIN(PARLENS_EACH_, PARLENS_COUNT(__VA_ARGS__))(act, with, __VA_ARGS__)
#define PARLENS_EACH_0(act, with, ...)
#define PARLENS_EACH_1(act, with, item, ...) act(with, 1, item)
#define PARLENS_EACH_2(act, with, item, ...) \
    act(with, 2, item) PARLENS_EACH_1(act, with, __VA_ARGS__)
#define PARLENS_EACH_3(act, with, item, ...) \
    act(with, 3, item) PARLENS_EACH_2(act, with, __VA_ARGS__)
#define PARLENS_EACH_4(act, with, item, ...) \
    act(with, 4, item) PARLENS_EACH_3(act, with, __VA_ARGS__)
#define PARLENS_EACH_5(act, with, item, ...) \
    act(with, 5, item) PARLENS_EACH_4(act, with, __VA_ARGS__)
#define PARLENS_EACH_6(act, with, item, ...) \
    act(with, 6, item) PARLENS_EACH_5(act, with, __VA_ARGS__)
#define PARLENS_EACH_7(act, with, item, ...) \
    act(with, 7, item) PARLENS_EACH_6(act, with, __VA_ARGS__)
#define PARLENS_EACH_8(act, with, item, ...) \
    act(with, 8, item) PARLENS_EACH_7(act, with, __VA_ARGS__)
#define PARLENS_EACH_9(act, with, item, ...) \
    act(with, 9, item) PARLENS_EACH_8(act, with, __VA_ARGS__)

/* Types. A future is a number, typed as a pointer to a function that is never called: that is the
 * one kind of type which can carry any other, and needs no declaration. */

struct parlens_pending;
struct parlens_nothing {
    char unused;
};

#define PARLENS_PROBE_void ,
#define PARLENS_IF_VOID(type, then, otherwise) \
    PARLENS_THIRD(PARLENS_JOIN(PARLENS_PROBE_, type), then, otherwise, )
#define PARLENS_THIRD(...) PARLENS_THIRD_NOW(__VA_ARGS__)
#define PARLENS_THIRD_NOW(a, b, c, ...) c
#define PARLENS_SOLID(type) PARLENS_IF_VOID(type, struct parlens_nothing, type)

#define PARLENS_FUTURE(type) __typeof__(__typeof__(type) *(*)(struct parlens_pending *))
#define PARLENS_VALUE_OF(future) __typeof__(*(future)((struct parlens_pending *)0))
#define PARLENS_PLAIN(value) ((void)0, (value))
#define PARLENS_SAME(a, b) __builtin_types_compatible_p(a, b)

/* How a body sees it: an array is a pointer. No address here is ever read; clang warns of 0. */
#define PARLENS_SEEN(type) __typeof__(PARLENS_PLAIN(*(const __typeof__(type) *)16))
#define PARLENS_IS_ARRAY(type) (!PARLENS_SAME(__typeof__(type), PARLENS_SEEN(type)))
#define PARLENS_ELEMENT(type)                                                               \
    (*__builtin_choose_expr(PARLENS_IS_ARRAY(type), PARLENS_PLAIN(*(__typeof__(type) *)16), \
                            (__typeof__(type) *)16))
#define PARLENS_IS(value, example) \
    (__builtin_classify_type(value) == __builtin_classify_type(example))
#define PARLENS_IS_POINTER(value) PARLENS_IS(value, (void *)0)
#define PARLENS_SORT(value)                                                      \
    (PARLENS_IS(value, 0.0)                                                ? 'f' \
     : PARLENS_IS(value, (_Complex double)0)                               ? 'c' \
     : __builtin_classify_type(value) < __builtin_classify_type((void *)0) ? 'i' \
                                                                           : 's')
#define PARLENS_DESCRIBE(type)                                                                     \
    {                                                                                              \
        sizeof(PARLENS_ELEMENT(type)), PARLENS_SORT(PARLENS_ELEMENT(type)), PARLENS_IS_ARRAY(type) \
    }
#define PARLENS_DESCRIBE_ARRAY(elements)                 \
    (struct parlens_type)                                \
    {                                                    \
        sizeof *(elements), PARLENS_SORT(*(elements)), 1 \
    }

/* Does not compile unless it is a future. */
#define PARLENS_HANDLE(future) \
    ((uintptr_t)(future) + 0 * sizeof((future)((struct parlens_pending *)0)))

/* Declarations */

#define PARLENS_TYPE_OF(parameter) PARLENS_FIRST parameter
#define PARLENS_NAME_OF(parameter) PARLENS_SECOND parameter

#define PARLENS_FITS(type, length) \
    PARLENS_SAME(__typeof__(type), __typeof__(PARLENS_ELEMENT(type))[length])
#define PARLENS_CHECK_TYPE(type)                                                                \
    _Static_assert(                                                                             \
        !PARLENS_IS_POINTER(PARLENS_ELEMENT(type)),                                             \
        "a pointer means nothing on another rank; use a plain array, such as double[]");        \
    _Static_assert(!PARLENS_IS_ARRAY(type) || (PARLENS_FITS(type, 1) && PARLENS_FITS(type, 2)), \
                   "write an array without its length, or put it in a structure");              \
    _Static_assert(PARLENS_SAME(__typeof__(PARLENS_ELEMENT(type)) *,                            \
                                __typeof__(PARLENS_PLAIN(PARLENS_ELEMENT(type))) *),            \
                   "write the type without const");                                             \
    _Static_assert(PARLENS_IS_ARRAY(type) || sizeof(PARLENS_ELEMENT(type)) <= 256 << 10,        \
                   "this is too large for the stack; pass it as an array of one");              \
    _Static_assert(__alignof__(PARLENS_ELEMENT(type)) <= 16, "values are aligned to 16 bytes "  \
                                                             "only");

/* A number that a declaration and its definition share, and others hardly do. */
#define PARLENS_DIGEST(type)                                                          \
    (sizeof(PARLENS_ELEMENT(type)) * 1031 + PARLENS_SORT(PARLENS_ELEMENT(type)) * 2 + \
     PARLENS_IS_ARRAY(type))
#define PARLENS_DIGEST_PARAMETER(unused_, place, parameter) \
    +PARLENS_DIGEST(PARLENS_TYPE_OF(parameter)) * (7919 * place * place * place + 2)

#define PARLENS_DECLARE_PARAMETER(name, place, parameter) \
    PARLENS_CHECK_TYPE(PARLENS_TYPE_OF(parameter))        \
    typedef PARLENS_FUTURE(PARLENS_TYPE_OF(parameter)) parlens_parameter_##place##_of_##name;

#define PARLENS_DECLARE(is_method, result, name, ...)                                            \
    PARLENS_CHECK_TYPE(PARLENS_SOLID(result))                                                    \
    PARLENS_EACH(PARLENS_DECLARE_PARAMETER, name, __VA_ARGS__)                                   \
    typedef PARLENS_FUTURE(PARLENS_SOLID(result)) parlens_result_of_##name;                      \
    typedef char parlens_shape_of_##name[1 + PARLENS_COUNT(__VA_ARGS__)][1 + is_method];         \
    typedef char                                                                                 \
        parlens_digest_of_##name[1 + (is_method + PARLENS_DIGEST(PARLENS_SOLID(result)) *        \
                                                      2 PARLENS_EACH(PARLENS_DIGEST_PARAMETER, , \
                                                                     __VA_ARGS__)) %             \
                                         1000000007];                                            \
    extern struct parlens_function parlens_function_##name
#define PARLENS_DECLARE_ON_CLASS(class, result, name, ...) \
    PARLENS_DECLARE(1, result, name, (parlens_object(class), object), __VA_ARGS__)

/* Definitions */

#define PARLENS_FORMAL(unused_, place, parameter) \
    , PARLENS_SEEN(PARLENS_TYPE_OF(parameter)) PARLENS_NAME_OF(parameter)
#define PARLENS_UNUSED_FORMAL(unused_, place, parameter) \
    PARLENS_FORMAL(, place, parameter) __attribute__((unused))
#define PARLENS_ACTUAL(end, place, parameter) \
    , *(PARLENS_SEEN(PARLENS_TYPE_OF(parameter)) const *)parlens_in[end - place]
#define PARLENS_DESCRIBE_PARAMETER(unused_, place, parameter) \
    PARLENS_DESCRIBE(PARLENS_TYPE_OF(parameter)),

#define PARLENS_SPELL(unused_, place, parameter) PARLENS_QUOTE(PARLENS_NAME_OF(parameter)) " "

#define PARLENS_RETURNED(result) PARLENS_IF_VOID(result, void, PARLENS_SEEN(PARLENS_SOLID(result)))

/* gcc would merge functions that do the same, and a profile could not tell them apart. */
#if __has_attribute(noipa)
#define PARLENS_APART __attribute__((noipa))
#else
#define PARLENS_APART __attribute__((noinline))
#endif

/* The body's first parameter has no use but its type, for parlens_reply. */
#define PARLENS_HEADING(state, result, name, ...)                             \
    PARLENS_APART static PARLENS_RETURNED(result)                             \
        name(__attribute__((unused)) parlens_result_of_##name parlens_result, \
             __attribute__((unused)) state *self PARLENS_EACH(PARLENS_FORMAL, , __VA_ARGS__))

#define PARLENS_DEFINE(state, is_method, guard, text, size, first, result, name, ...)              \
    PARLENS_HEADING(state, result, name, __VA_ARGS__);                                             \
    static void parlens_enter_##name(void *self, const void *const *parlens_in, void *parlens_out) \
    {                                                                                              \
        (void)parlens_in, (void)parlens_out;                                                       \
        PARLENS_IF_VOID(result, , *(PARLENS_RETURNED(result) *)parlens_out =)                      \
        name(0, self PARLENS_EACH(PARLENS_ACTUAL, PARLENS_COUNT(__VA_ARGS__) + is_method,          \
                                  __VA_ARGS__));                                                   \
    }                                                                                              \
    struct parlens_function parlens_function_##name = {                                            \
        #name,                                                                                     \
        __FILE__,                                                                                  \
        (void (*)(void))name,                                                                      \
        parlens_enter_##name,                                                                      \
        guard,                                                                                     \
        text,                                                                                      \
        PARLENS_EACH(PARLENS_SPELL, , __VA_ARGS__) "",                                             \
        sizeof(parlens_digest_of_##name),                                                          \
        size,                                                                                      \
        PARLENS_COUNT(__VA_ARGS__) + is_method,                                                    \
        PARLENS_DESCRIBE(PARLENS_SOLID(result)),                                                   \
        {first() PARLENS_EACH(PARLENS_DESCRIBE_PARAMETER, , __VA_ARGS__){0, 0, 0}},                \
        0};                                                                                        \
    __attribute__((constructor)) static void parlens_register_##name(void)                         \
    {                                                                                              \
        parlens_register(&parlens_function_##name);                                                \
    }                                                                                              \
    PARLENS_HEADING(state, result, name, __VA_ARGS__)

#define PARLENS_NO_OBJECT()
#define PARLENS_AN_OBJECT() {16, 's', 0},

#define PARLENS_DEFINE_FUNCTION(result, name, ...)                                       \
    PARLENS_DECLARE(0, result, name, __VA_ARGS__);                                       \
    PARLENS_DEFINE(struct parlens_pending, 0, 0, "", 0, PARLENS_NO_OBJECT, result, name, \
                   __VA_ARGS__)

#define PARLENS_DEFINE_METHOD(class, guard, result, name, ...)                                     \
    PARLENS_DECLARE_ON_CLASS(class, result, name, __VA_ARGS__);                                    \
    static int parlens_holds_##name(__attribute__((unused)) const struct class *self PARLENS_EACH( \
        PARLENS_UNUSED_FORMAL, , __VA_ARGS__))                                                     \
    {                                                                                              \
        return !!(guard);                                                                          \
    }                                                                                              \
    static int parlens_guard_##name(void *self, const void *const *parlens_in)                     \
    {                                                                                              \
        (void)parlens_in;                                                                          \
        return parlens_holds_##name(                                                               \
            self PARLENS_EACH(PARLENS_ACTUAL, PARLENS_COUNT(__VA_ARGS__) + 1, __VA_ARGS__));       \
    }                                                                                              \
    PARLENS_DEFINE(struct class, 1, parlens_guard_##name, #guard, sizeof(struct class),            \
                   PARLENS_AN_OBJECT, result, name, __VA_ARGS__)

/* Calls */

/* Declares `value`, and fills `out` from `given`, which is for a parameter or result whose future
 * has the type `wanted`. */
#define PARLENS_PACK(wanted, takes_pointer, given, value, out)                                    \
    _Static_assert(PARLENS_SAME(__typeof__(given), wanted) ||                                     \
                       (PARLENS_IS_ARRAY(PARLENS_VALUE_OF((wanted)0))                             \
                            ? takes_pointer &&                                                    \
                                  _Generic((1 ? given : given),                                   \
                                           PARLENS_SEEN(PARLENS_VALUE_OF((wanted)0)) : 1, default \
                                           : PARLENS_SAME(__typeof__(given),                      \
                                                          __typeof__(&PARLENS_ELEMENT(            \
                                                              PARLENS_VALUE_OF((wanted)0)))))     \
                            : !PARLENS_IS_POINTER(given)),                                        \
                   "a future of another type, or a pointer; pass an array with parlens_copy or "  \
                   "parlens_share");                                                              \
    _Static_assert(!PARLENS_IS(given, 0.0) ||                                                     \
                       PARLENS_SORT(PARLENS_ELEMENT(PARLENS_VALUE_OF((wanted)0))) != 'i',         \
                   "a real number is given for an integer; cast it");                             \
    PARLENS_SEEN(PARLENS_VALUE_OF((wanted)0))                                                     \
    value = __builtin_choose_expr(PARLENS_SAME(__typeof__(given), wanted),                        \
                                  (PARLENS_SEEN(PARLENS_VALUE_OF((wanted)0))){0}, given);         \
    out = (struct parlens_argument){                                                              \
        PARLENS_SAME(__typeof__(given), wanted) ? 0 : &value,                                     \
        (uintptr_t) __builtin_choose_expr(PARLENS_SAME(__typeof__(given), wanted), given, 0)};

#define PARLENS_UNWRAP(...) __VA_ARGS__
#define PARLENS_ARGUMENT(with, place, item) PARLENS_ARGUMENT_OF(place, item, PARLENS_UNWRAP with)
#define PARLENS_ARGUMENT_OF(...) PARLENS_ARGUMENT_NOW(__VA_ARGS__)
#define PARLENS_ARGUMENT_NOW(place, item, name, id, count)                                    \
    __auto_type parlens_given_##place##_##id = PARLENS_PLAIN(item);                           \
    _Static_assert(place != count || sizeof **(parlens_shape_of_##name *)0 == 1 ||            \
                       !PARLENS_IS_POINTER(parlens_given_##place##_##id),                     \
                   "a method needs its object first; read a future of one with parlens_get"); \
    PARLENS_PACK(parlens_parameter_##place##_of_##name, 0, parlens_given_##place##_##id,      \
                 parlens_value_##place##_##id, parlens_arguments_##id[count - place])

#define PARLENS_CALL(...) PARLENS_CALL_NOW(__VA_ARGS__)
#define PARLENS_CALL_NOW(is_placed, rank, id, name, ...)                                          \
    __extension__({                                                                               \
        _Static_assert(sizeof(parlens_shape_of_##name) / sizeof **(parlens_shape_of_##name *)0 == \
                           1 + PARLENS_COUNT(__VA_ARGS__),                                        \
                       "wrong number of arguments for " #name);                                   \
        _Static_assert(!is_placed || sizeof **(parlens_shape_of_##name *)0 == 1,                  \
                       "a method runs where its object is; use parlens_call");                    \
        static struct parlens_site parlens_site_##id = {                                          \
            &parlens_function_##name, sizeof(parlens_digest_of_##name), __FILE__, __LINE__, 0};   \
        struct parlens_argument parlens_arguments_##id[1 + PARLENS_COUNT(__VA_ARGS__)];           \
        parlens_arguments_##id[PARLENS_COUNT(__VA_ARGS__)] = (struct parlens_argument){0, 0};     \
        PARLENS_EACH(PARLENS_ARGUMENT, (name, id, PARLENS_COUNT(__VA_ARGS__)), __VA_ARGS__)       \
        (parlens_result_of_##name)                                                                \
            parlens_submit(&parlens_site_##id, is_placed, rank, parlens_arguments_##id);          \
    })

#define PARLENS_DELETE(...) PARLENS_DELETE_NOW(__VA_ARGS__)
#define PARLENS_DELETE_NOW(object, id)                                                \
    __extension__({                                                                   \
        static struct parlens_site parlens_site_##id = {0, 0, __FILE__, __LINE__, 0}; \
        __auto_type parlens_doomed_##id = (object);                                   \
        parlens_delete_object(&parlens_site_##id, parlens_doomed_##id.name,           \
                              parlens_doomed_##id.rank);                              \
    })

#define PARLENS_GET(...) PARLENS_GET_NOW(__VA_ARGS__)
#define PARLENS_GET_NOW(future, id)                                                                \
    __extension__({                                                                                \
        __auto_type parlens_future_##id = (future);                                                \
        PARLENS_SEEN(PARLENS_VALUE_OF(parlens_future_##id)) parlens_value_##id;                    \
        parlens_read((uintptr_t)parlens_future_##id,                                               \
                     (struct parlens_type)PARLENS_DESCRIBE(PARLENS_VALUE_OF(parlens_future_##id)), \
                     &parlens_value_##id);                                                         \
        parlens_value_##id;                                                                        \
    })

#define PARLENS_REPLY(...) PARLENS_REPLY_NOW(__VA_ARGS__)
#define PARLENS_REPLY_NOW(id, ...)                                                          \
    __extension__({                                                                         \
        __auto_type parlens_given_##id = ((void)0, __VA_ARGS__);                            \
        struct parlens_argument parlens_packed_##id;                                        \
        PARLENS_PACK(__typeof__(parlens_result), 1, parlens_given_##id, parlens_value_##id, \
                     parlens_packed_##id)                                                   \
        parlens_give_reply(parlens_packed_##id);                                            \
    })

#define PARLENS_NO_RESULT                                                                         \
    __builtin_choose_expr(PARLENS_SAME(PARLENS_VALUE_OF(parlens_result), struct parlens_nothing), \
                          (void)0, (PARLENS_SEEN(PARLENS_VALUE_OF(parlens_result))){0})

#define PARLENS_SHARE(array) parlens_share_array(array, PARLENS_DESCRIBE_ARRAY(array))
#define PARLENS_COPY(elements, count) \
    parlens_copy_array(elements, count, PARLENS_DESCRIBE_ARRAY(elements))
