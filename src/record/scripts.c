#include "record/scripts.h"

#include <link.h>
#include <stdlib.h>

#include "base/hash.h"
#include "record/define.h"
#include "record/process.h"

/* Weak, and so bound only in a process that starts with the interpreter in it. */
#define FROM_PYTHON __attribute__((weak, visibility("default")))
FROM_PYTHON const char *Py_GetVersion(void);
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON void *PyGILState_GetThisThreadState(void);
FROM_PYTHON int PyCode_Addr2Line(const void *code, int offset);
extern FROM_PYTHON const char PyCode_Type[], PyUnicode_Type[], PyBytes_Type[];

/* Offsets in bytes, as each version's headers give them; 0 for a field that it lacks. */
struct layout {
    unsigned minor;
    struct {
        uint8_t frame;
        bool is_indirect; /* through a _PyCFrame */
        uint8_t in_c_frame;
    } thread;
    struct {
        uint8_t previous, code, instruction, owner;
        uint8_t instruction_size; /* if that is an index, and no pointer */
    } frame;
    struct {
        uint8_t name, file, first_line, lines, instructions;
    } code;
    uint8_t ascii_size, compact_size;
};

static const struct layout LAYOUTS[] = {
    {9, {24}, {24, 32, 104, 0, 1}, {112, 104, 40, 120, 0}, 48, 72},
    {10, {24}, {24, 32, 96, 0, 2}, {112, 104, 40, 120, 0}, 48, 72},
    {11, {56, true, 8}, {48, 32, 56, 69}, {128, 112, 72, 136, 184}, 48, 72},
    {12, {56, true, 0}, {8, 0, 56, 70}, {128, 112, 68, 136, 192}, 40, 56},
    {13, {72}, {8, 0, 56, 70}, {128, 112, 68, 136, 200}, 40, 56},
    {14, {72}, {8, 0, 56, 74}, {128, 112, 68, 136, 208}, 40, 56},
};

enum {
    TYPE_OF_OBJECT = 8,
    LENGTH_OF_TEXT = 16,
    STATE_OF_TEXT = 32,
    FIRST_OWNER_IN_C = 3, /* such a frame only links the interpreter's to those of C */
    TAG_BITS = 3,
    DEEPEST = 4096,
    FIRST_MODULE = 1 << 16, /* above those of files */
    MOST_FUNCTIONS = 50000,
    PLACES = 1 << 16,
};

bool pl_runs_scripts;
uintptr_t pl_interpreter_code, pl_interpreter_code_size;

static const struct layout *layout;

static struct {
    struct pl_lock lock;
    struct function {
        uint32_t check, module;
    } * places;
    uint32_t count;
    char text[PL_MAX_TEXT];
} functions;

static int find_interpreter(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const Elf64_Phdr *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)PyCode_Addr2Line - start < segment->p_memsz) {
            pl_interpreter_code = start;
            pl_interpreter_code_size = segment->p_memsz;
        }
    }
    return pl_interpreter_code_size > 0;
}

void pl_scripts_configure(void)
{
    if (!Py_GetVersion || !Py_IsInitialized || !PyGILState_GetThisThreadState || !PyCode_Addr2Line)
        return;
    const char *version = Py_GetVersion();
    bool is_usual = strncmp(version, "3.", 2) == 0 && !strstr(version, "free-threading");
    for (size_t i = 0; is_usual && i < PL_COUNT(LAYOUTS); i++)
        if (strtoul(version + 2, NULL, 10) == LAYOUTS[i].minor)
            layout = &LAYOUTS[i];
    pl_runs_scripts = layout && dl_iterate_phdr(find_interpreter, NULL);
}

void pl_scripts_forget(void)
{
    pl_pages_put(functions.places, PLACES * sizeof *functions.places);
    functions.places = NULL;
    functions.count = 0;
    pl_unlock(&functions.lock);
}

struct reader {
    bool is_checked;
    uintptr_t pages[8]; /* that were readable */
};

static bool can_read(struct reader *reader, uintptr_t address)
{
    uintptr_t *known = &reader->pages[address / PL_PAGE % PL_COUNT(reader->pages)];
    if (address < PL_PAGE ||
        (reader->is_checked && *known != address / PL_PAGE && !pl_is_readable(address)))
        return false;
    *known = address / PL_PAGE;
    return true;
}

/* 0 if it cannot be read. A field is aligned, and so lies in one page. */
static uint64_t field(struct reader *reader, uintptr_t object, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (object % sizeof object == 0 && can_read(reader, object + offset))
        memcpy(&value, (const void *)(object + offset), size);
    return value;
}

static uintptr_t pointer(struct reader *reader, uintptr_t object, size_t offset)
{
    return field(reader, object, offset, sizeof(uintptr_t));
}

static bool has_type(struct reader *reader, uintptr_t object, const char *type)
{
    return pointer(reader, object, TYPE_OF_OBJECT) == (uintptr_t)type;
}

static char *put_letter(char *out, uint32_t letter)
{
    int further = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
    *out++ = (char)(further ? (0xff80 >> further) | letter >> 6 * further : letter);
    while (further--)
        *out++ = (char)(0x80 | (letter >> 6 * further & 0x3f));
    return out;
}

/* As UTF-8. */
static char *put_text(struct reader *reader, char *out, const char *end, uintptr_t text)
{
    uint64_t state =
        has_type(reader, text, PyUnicode_Type) ? field(reader, text, STATE_OF_TEXT, 4) : 0;
    size_t width = state >> 2 & 7;
    bool is_compact = state >> 5 & 1;
    size_t start = state >> 6 & 1 ? layout->ascii_size : layout->compact_size;
    size_t length = is_compact && width <= 4 ? pointer(reader, text, LENGTH_OF_TEXT) : 0;
    for (size_t i = 0; i < length && out + 4 < end; i++)
        out = put_letter(out, (uint32_t)field(reader, text, start + i * width, width) % 0x110000);
    return out;
}

struct script_frame {
    uintptr_t code;
    int offset;    /* of its instruction, in bytes */
    uint64_t hash; /* of its function, whose code object's place may be used again */
};

static void define_function(struct reader *reader, uintptr_t code, uint32_t module)
{
    char digits[12];
    char *digit = digits + sizeof digits;
    for (uint64_t line = field(reader, code, layout->code.first_line, 4);
         line || digit == digits + sizeof digits; line /= 10)
        *--digit = (char)('0' + line % 10);
    char *out = mempcpy(functions.text, digit, (size_t)(digits + sizeof digits - digit));
    *out++ = ':';
    out = put_text(reader, out, functions.text + PL_MAX_TEXT / 4,
                   pointer(reader, code, layout->code.name));
    *out++ = ':';
    *put_text(reader, out, functions.text + PL_MAX_TEXT, pointer(reader, code, layout->code.file)) =
        '\0';
    pl_define_module(module, functions.text, PL_SCRIPT_MODULE);
}

/* 0 if there are too many. */
static uint32_t module_of(struct reader *reader, struct script_frame frame)
{
    pl_lock(&functions.lock);
    if (!functions.places)
        functions.places = pl_pages_get(PLACES * sizeof *functions.places);
    uint32_t check = (uint32_t)(frame.hash >> 32);
    struct function none = {0};
    struct function *function = functions.places ? &functions.places[frame.hash % PLACES] : &none;
    while (function->module && function->check != check)
        function = &functions.places[(function - functions.places + 1) % PLACES];
    if (!function->module && functions.places && functions.count < MOST_FUNCTIONS) {
        *function = (struct function){check, FIRST_MODULE + functions.count++};
        define_function(reader, frame.code, function->module);
    }
    uint32_t module = function->module;
    pl_unlock(&functions.lock);
    return module;
}

/* False for a frame that runs no code. */
static bool read_frame(struct reader *reader, uintptr_t frame, struct script_frame *out)
{
    uintptr_t code = pointer(reader, frame, layout->frame.code) & ~(uintptr_t)TAG_BITS;
    if ((layout->frame.owner && field(reader, frame, layout->frame.owner, 1) >= FIRST_OWNER_IN_C) ||
        !has_type(reader, code, PyCode_Type))
        return false;
    out->code = code;
    out->offset = layout->frame.instruction_size
                      ? (int)field(reader, frame, layout->frame.instruction, 4) *
                            layout->frame.instruction_size
                      : (int)(pointer(reader, frame, layout->frame.instruction) - code -
                              layout->code.instructions);
    out->hash = pl_hash(
        pl_hash(pointer(reader, code, layout->code.name), pointer(reader, code, layout->code.file)),
        code + field(reader, code, layout->code.first_line, 4));
    return true;
}

static uint64_t describe(struct reader *reader, struct script_frame frame)
{
    bool has_lines =
        has_type(reader, pointer(reader, frame.code, layout->code.lines), PyBytes_Type);
    int line = has_lines ? PyCode_Addr2Line((const void *)frame.code, PL_MAX(frame.offset, -1)) : 0;
    uint32_t module = module_of(reader, frame);
    return module ? pl_frame(module, (uint64_t)PL_MAX(line, 0)) : 0;
}

/* Reads are checked only if the frames are wanted. */
static size_t walk(uint64_t *frames, size_t room, uintptr_t *key)
{
    struct reader reader = {.is_checked = frames};
    /* As it shuts down, the interpreter frees the state of threads that still run. */
    uintptr_t state = Py_IsInitialized() ? (uintptr_t)PyGILState_GetThisThreadState() : 0;
    uintptr_t frame = pointer(&reader, state, layout->thread.frame);
    if (layout->thread.is_indirect)
        frame = pointer(&reader, frame, layout->thread.in_c_frame);
    uint64_t hash = 0;
    size_t count = 0;
    for (size_t steps = 0; frame && steps < DEEPEST;
         steps++, frame = pointer(&reader, frame, layout->frame.previous)) {
        struct script_frame read;
        if (!read_frame(&reader, frame, &read))
            continue;
        hash = pl_hash(hash, read.hash + (uint64_t)read.offset);
        if (count < room) {
            frames[count] = count + 1 == room ? PL_FRAME_CUT : describe(&reader, read);
            count++;
        }
    }
    *key = hash | 1;
    return count;
}

uintptr_t pl_script_key(void)
{
    uintptr_t key;
    walk(NULL, 0, &key);
    return key;
}

size_t pl_script_frames(uint64_t *frames, size_t room, uintptr_t *key)
{
    return walk(frames, room, key);
}
