#include "adapters/functions/choice.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "adapters/functions/tables.h"
#include "base/symbol_text.h"
#include "base/text.h"
#include "format/records.h"
#include "format/settings.h"
#include "record/define.h"

enum {
    INCLUDE,
    EXCLUDE,
    WITHIN,
    LIST_COUNT
};

enum {
    MOST_BEFORE_PROBE = 8 /* the bytes of a function that may precede its entry's */
};

static struct {
    struct list {
        const char *patterns; /* each ends in a zero byte */
        size_t count, first;  /* the second among all lists */
    } lists[LIST_COUNT];
    uint64_t matched;
    char name[PL_MAX_TEXT];
} choice;

static void read_lists(const char *const *texts)
{
    static const char *const keys[LIST_COUNT] = {"include", "exclude", "functions-within"};
    size_t total = 0;
    choice.matched = 0;
    for (unsigned i = 0; i < LIST_COUNT; i++) {
        struct list *list = &choice.lists[i];
        const char *text = texts[i];
        if (text && (*text || list->count)) {
            char *copy = *text ? pl_pages_get(strlen(text) + 1) : NULL;
            pl_define_property(keys[i], text);
            *list = (struct list){copy, copy != NULL};
            for (; copy && *text; text++, copy++) {
                *copy = (char)(*text == *PL_PATTERN_SEPARATOR ? '\0' : *text);
                list->count += !*copy;
            }
        }
        list->first = total;
        total += list->count;
    }
}

void pl_read_choice(void)
{
    read_lists((const char *[]){pl_setting_text(PL_SETTING_INCLUDE),
                                pl_setting_text(PL_SETTING_EXCLUDE),
                                pl_setting_text(PL_SETTING_FUNCTIONS_WITHIN)});
}

void pl_change_choice(const char *include, const char *exclude)
{
    read_lists((const char *[]){include, exclude, NULL});
}

bool pl_has_roots(void)
{
    return choice.lists[WITHIN].count > 0;
}

static bool list_matches(unsigned index, const char *name)
{
    const struct list *list = &choice.lists[index];
    const char *pattern = list->patterns;
    bool any = false;
    for (size_t i = 0; i < list->count; i++, pattern += strlen(pattern) + 1) {
        bool matches = pl_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
        choice.matched |= (uint64_t)(matches && list->first + i < 64) << (list->first + i) % 64;
        any |= matches;
    }
    return any;
}

/* Returns a bit for each list that has the name. */
static unsigned lists_with(const char *name)
{
    unsigned lists = 0;
    for (unsigned i = 0; i < LIST_COUNT; i++)
        lists |= (unsigned)list_matches(i, name) << i;
    return lists;
}

/* A C++ function is also known without its template arguments, and then without its scopes. */
static unsigned lists_with_cpp(char *name)
{
    pl_shorten_demangled(name);
    unsigned lists = lists_with(name);
    size_t length = strlen(name);
    if (length && name[length - 1] == '>' && !strstr(name, "operator")) {
        int depth = 0;
        do
            depth += (name[length - 1] == '>') - (name[length - 1] == '<');
        while (--length && depth);
        name[length] = '\0';
    }
    const char *scope = strrchr(name, ':');
    return lists | lists_with(name) | (scope ? lists_with(scope + 1) : 0);
}

/* gcc numbers nested functions and Fortran's internal procedures, as in "inner.0". */
static void drop_nesting_number(char *name)
{
    char *dot = strrchr(name, '.');
    if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
}

typedef char *demangler(const char *, char *, size_t *, int *);

static unsigned lists_with_symbol(const char *symbol, demangler *demangle)
{
    *stpncpy(choice.name, symbol, sizeof choice.name - 1) = '\0';
    pl_drop_clone_suffixes(choice.name);
    if (!pl_starts_with(choice.name, "_Z")) {
        unsigned lists = lists_with(choice.name);
        drop_nesting_number(choice.name);
        return lists | lists_with(pl_undecorate_fortran(choice.name, true));
    }
    int status;
    char *name = demangle ? demangle(choice.name, NULL, NULL, &status) : NULL;
    unsigned lists = name ? lists_with_cpp(name) : lists_with(choice.name);
    free(name);
    return lists;
}

/* A program of C++ has one, but a library that Python loads may keep it to itself. */
static demangler *find_demangler(void)
{
    void *found = dlsym(RTLD_DEFAULT, "__cxa_demangle");
    void *library = found ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    found = library ? dlsym(library, "__cxa_demangle") : found;
    dlerror();
    return (demangler *)found;
}

/* clang gives these probes too. They have their target's name, and would count its calls twice. */
static bool is_thunk(const char *symbol)
{
    return pl_starts_with(symbol, "_ZTh") || pl_starts_with(symbol, "_ZTv") ||
           pl_starts_with(symbol, "_ZTc");
}

void pl_choose_functions(const struct pl_elf_image *image, struct pl_probed_file *file)
{
    bool has_patterns =
        choice.lists[INCLUDE].count || choice.lists[EXCLUDE].count || pl_has_roots();
    struct pl_symbol_table table = pl_elf_image_symbols(image);
    demangler *demangle = has_patterns ? find_demangler() : NULL;
    for (size_t i = 0; i < file->function_count; i++)
        file->functions[i].is_named = file->functions[i].is_left_out = false;
    for (const Elf64_Sym *symbol = table.symbols; symbol != table.symbols_end; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_name >= table.names_size)
            continue;
        const char *name = table.names + symbol->st_name;
        if (!has_patterns && !is_thunk(name))
            continue;
        uintptr_t start = file->bias + symbol->st_value;
        struct pl_function *function =
            pl_function_before(file, start + PL_MIN(symbol->st_size, MOST_BEFORE_PROBE));
        if (!function || (uintptr_t)function->probes->code < start)
            continue;
        unsigned lists = is_thunk(name) ? 1 << EXCLUDE : lists_with_symbol(name, demangle);
        function->is_named |= lists >> INCLUDE & 1;
        function->is_left_out |= lists >> EXCLUDE & 1;
        function->is_root |= lists >> WITHIN & 1;
    }
    for (struct pl_function *each = file->functions; each < file->functions + file->function_count;
         each++)
        each->is_left_out = !each->is_root &&
                            (each->is_left_out || (choice.lists[INCLUDE].count && !each->is_named));
    pl_define_figure(PL_FIGURE_MATCHED_PATTERNS, choice.matched);
}
