#include "symbols/debug_info.h"

#include <ctype.h>
#include <dwarf.h>

#include "base/map.h"
#include "base/text.h"
#include "symbols/source_names.h"

enum {
    MAX_NESTING = 200
};

struct code_range {
    uint64_t start, end;
    Dwarf_Die function; /* in a unit's own list */
    uint32_t unit;      /* in the list of all units */
};

typedef PL_ARRAY(struct code_range) code_ranges;

struct unit {
    Dwarf_Die lines, entries; /* they differ with split DWARF */
    bool indexed;
    code_ranges functions;
};

struct pl_debug_info {
    Dwarf *dwarf;
    struct pl_elf_file *file;
    struct pl_names *names;
    PL_ARRAY(struct unit) units;
    code_ranges unit_ranges;
    pl_locations described;
    struct pl_map described_index;
};

static int by_start(const void *a, const void *b)
{
    return PL_COMPARE(((const struct code_range *)a)->start, ((const struct code_range *)b)->start);
}

static void add_ranges(code_ranges *ranges, Dwarf_Die *entry, uint32_t unit)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    /* Code that the linker dropped is left at address 0. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start && end > start)
            PL_PUSH(*ranges, (struct code_range){start, end, *entry, unit});
}

static struct code_range *find_range(const code_ranges *ranges, uint64_t address)
{
    size_t before = PL_COUNT_LEADING(*ranges, range, range->start <= address);
    return before && address < ranges->at[before - 1].end ? &ranges->at[before - 1] : NULL;
}

struct pl_debug_info *pl_debug_open(struct pl_elf_file *file, struct pl_names *names)
{
    Dwarf *dwarf = dwarf_begin_elf(pl_elf_with_debug_info(file), DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;
    struct pl_debug_info *debug = pl_alloc(1, sizeof *debug);
    *debug = (struct pl_debug_info){.dwarf = dwarf, .file = file, .names = names};
    /* clang writes no .debug_aranges, so the units' own ranges are the only index. */
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, &type, &unit.lines, &unit.entries) == 0;) {
        if (type != DW_UT_skeleton || !unit.entries.addr)
            unit.entries = unit.lines;
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_ranges(&debug->unit_ranges, &unit.lines, (uint32_t)debug->units.count);
        PL_PUSH(debug->units, unit);
    }
    PL_SORT(debug->unit_ranges, by_start);
    return debug;
}

void pl_debug_close(struct pl_debug_info *debug)
{
    if (!debug)
        return;
    PL_EACH (unit, debug->units)
        PL_RELEASE(unit->functions);
    PL_RELEASE(debug->units);
    PL_RELEASE(debug->unit_ranges);
    PL_RELEASE(debug->described);
    pl_map_deinit(&debug->described_index);
    dwarf_end(debug->dwarf);
    free(debug);
}

/* Functions nest: in namespaces, Fortran modules and hosts, and the classes of lambdas. */
static void index_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            add_ranges(&unit->functions, &child, 0);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type &&
            depth < MAX_NESTING)
            index_functions(unit, &child, depth + 1);
    }
}

static struct unit *unit_at(struct pl_debug_info *debug, uint64_t address)
{
    const struct code_range *range = find_range(&debug->unit_ranges, address);
    struct unit *unit = range ? &debug->units.at[range->unit] : NULL;
    if (unit && !unit->indexed) {
        index_functions(unit, &unit->entries, 0);
        PL_SORT(unit->functions, by_start);
        unit->indexed = true;
    }
    return unit;
}

bool pl_debug_function_at(struct pl_debug_info *debug, uint64_t address, Dwarf_Die *out)
{
    const struct unit *unit = unit_at(debug, address);
    const struct code_range *range = unit ? find_range(&unit->functions, address) : NULL;
    if (range)
        *out = range->function;
    return range != NULL;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value);
    return (uint32_t)value;
}

static const char *full_path(struct pl_debug_info *debug, Dwarf_Die *unit, const char *file)
{
    const char *directory = file && file[0] != '/' ? text_of(unit, DW_AT_comp_dir) : NULL;
    if (!directory || directory[0] != '/')
        return pl_names_intern(debug->names, file);
    PL_AUTO_FREE char *path =
        pl_format("%s/%s", directory, file + (pl_starts_with(file, "./") ? 2 : 0));
    return pl_names_intern(debug->names, path);
}

/* Not dwarf_decl_file, which takes DWARF 5's file 0 for none. */
static const char *file_of(struct pl_debug_info *debug, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (version < 5 && !index) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return full_path(debug, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

const char *pl_debug_symbol_of(Dwarf_Die *function)
{
    const char *symbol = text_of(function, DW_AT_linkage_name);
    symbol = symbol ? symbol : text_of(function, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : text_of(function, DW_AT_name);
}

static int language_of(Dwarf_Die *function)
{
    /* With link-time optimisation, the unit that has the name is not the one that has the code. */
    Dwarf_Attribute name;
    Dwarf_Die unit;
    Dwarf_CU *home = dwarf_attr_integrate(function, DW_AT_name, &name) ? name.cu : function->cu;
    return dwarf_cu_die(home, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ? dwarf_srclang(&unit)
                                                                         : -1;
}

bool pl_debug_is_fortran(Dwarf_Die *entry)
{
    int language = language_of(entry);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static char *function_name(struct pl_debug_info *debug, Dwarf_Die *function)
{
    const char *plain = text_of(function, DW_AT_name);
    if (plain && pl_is_outlined(plain))
        return pl_source_name(plain, pl_debug_is_fortran(function));
    if (plain && pl_debug_is_fortran(function)) {
        char *name = pl_copy_text(plain);
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        return name;
    }
    const char *symbol = pl_debug_symbol_of(function);
    if (symbol && (pl_starts_with(symbol, "_Z") || pl_is_outlined(symbol)))
        return pl_source_name(symbol, false);
    /* gcc gives no linker name for a C++ function of one file. Its symbol has the class. */
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    char *linked = dwarf_tag(function) == DW_TAG_subprogram &&
                           dwarf_ranges(function, 0, &base, &start, &end) > 0
                       ? pl_elf_function_at(debug->file, start)
                       : NULL;
    if (linked && (!plain || (strstr(linked, "::") && pl_ends_with(linked, plain))))
        return linked;
    free(linked);
    return pl_copy_text(plain ? plain : "(unnamed)");
}

static struct pl_location describe(struct pl_debug_info *debug, Dwarf_Die *function)
{
    PL_AUTO_FREE char *name = function_name(debug, function);
    struct pl_location location = {.function = pl_names_intern(debug->names, name),
                                   .defined_file = file_of(debug, function, DW_AT_decl_file),
                                   .defined_line = number_of(function, DW_AT_decl_line)};
    const char *plain = text_of(function, DW_AT_name);
    const char *symbol = plain ? plain : pl_debug_symbol_of(function);
    if (symbol && pl_is_outlined(symbol))
        location.flags |= PL_OUTLINED;
    const char *file = location.defined_file;
    if (file && (pl_matches(file, "/usr/include/* /usr/lib/gcc/* /usr/lib/llvm*") ||
                 strstr(file, "/include/c++/") || strstr(file, "/ompi/mpi/cxx/")))
        location.flags |= PL_IN_SYSTEM_HEADER;
    if (dwarf_hasattr_integrate(function, DW_AT_main_subprogram) && pl_debug_is_fortran(function))
        location.flags |= PL_FORTRAN_PROGRAM;
    return location;
}

struct pl_location pl_debug_describe(struct pl_debug_info *debug, Dwarf_Die *function)
{
    /* Demangling is slow, and one function may be inlined in thousands of places. */
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_tag(function) != DW_TAG_inlined_subroutine ||
        !dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
        origin = *function;
    struct pl_location *known =
        PL_FIND_OR_ADD(debug->described, debug->described_index, (uintptr_t)origin.addr, 0);
    if (!known->function)
        *known = describe(debug, function);
    return *known;
}

/* The inlined call directly inside `scope` that holds the address. */
static bool find_inlined(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *out)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) == 1) {
            *out = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && depth < MAX_NESTING &&
            find_inlined(&child, address, depth + 1, out))
            return true;
    }
    return false;
}

static Dwarf_Addr address_of_row(Dwarf_Line *row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(row, &address);
    return address;
}

/* Of several rows for one address, libdw gives the last. */
static Dwarf_Line *first_row_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address_of_row(dwarf_onesrcline(rows, middle)) < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && address_of_row(dwarf_onesrcline(rows, low)) == address; low++) {
        bool ends_sequence = false;
        dwarf_lineendsequence(dwarf_onesrcline(rows, low), &ends_sequence);
        if (!ends_sequence)
            return dwarf_onesrcline(rows, low);
    }
    return NULL;
}

static bool is_entry_of(Dwarf_Die *function, uint64_t address)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    return dwarf_ranges(function, 0, &base, &start, &end) > 0 && start == address;
}

bool pl_debug_locate(struct pl_debug_info *debug, uint64_t address, pl_locations *out)
{
    Dwarf_Die scope;
    if (!pl_debug_function_at(debug, address, &scope))
        return false;
    PL_PUSH(*out, pl_debug_describe(debug, &scope));
    /* The start of a region's or task's body stands for its directive. */
    bool is_directive = PL_LAST(*out).flags & PL_OUTLINED && is_entry_of(&scope, address);
    for (Dwarf_Die inlined; !is_directive && find_inlined(&scope, address, 0, &inlined);
         scope = inlined) {
        PL_LAST(*out).file = file_of(debug, &inlined, DW_AT_call_file);
        PL_LAST(*out).line = number_of(&inlined, DW_AT_call_line);
        PL_PUSH(*out, pl_debug_describe(debug, &inlined));
    }
    Dwarf_Die *unit = &unit_at(debug, address)->lines;
    Dwarf_Line *row = is_directive ? first_row_at(unit, address) : NULL;
    row = row ? row : dwarf_getsrc_die(unit, address);
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0) {
        PL_LAST(*out).file = full_path(debug, unit, dwarf_linesrc(row, NULL, NULL));
        PL_LAST(*out).line = (uint32_t)line;
    }
    return true;
}

bool pl_debug_find_definition(struct pl_debug_info *debug, Dwarf_Die *declaration, uint64_t near,
                              Dwarf_Die *out)
{
    if (dwarf_hasattr(declaration, DW_AT_low_pc) || dwarf_hasattr(declaration, DW_AT_ranges)) {
        *out = *declaration;
        return true;
    }
    const char *symbol = pl_debug_symbol_of(declaration);
    if (!symbol)
        return false;
    uint64_t address = pl_elf_address_of(debug->file, symbol);
    bool is_external = dwarf_hasattr_integrate(declaration, DW_AT_external);
    if (address && is_external)
        return pl_debug_function_at(debug, address, out);
    const struct unit *unit = unit_at(debug, near);
    for (size_t i = 0; unit && i < unit->functions.count; i++) {
        const char *other = pl_debug_symbol_of(&unit->functions.at[i].function);
        if (other && pl_equal(other, symbol)) {
            *out = unit->functions.at[i].function;
            return true;
        }
    }
    return false;
}

Dwarf_Die *pl_debug_unit(struct pl_debug_info *debug, uint32_t number)
{
    return number < debug->units.count ? &debug->units.at[number].entries : NULL;
}

uint32_t pl_debug_unit_at(const struct pl_debug_info *debug, uint64_t address)
{
    const struct code_range *range = find_range(&debug->unit_ranges, address);
    return range ? range->unit : PL_NONE;
}

struct pl_elf_file *pl_debug_file(const struct pl_debug_info *debug)
{
    return debug->file;
}

const char *pl_debug_producer(struct pl_debug_info *debug, uint64_t address)
{
    struct unit *unit = unit_at(debug, address);
    return unit ? text_of(&unit->entries, DW_AT_producer) : NULL;
}
