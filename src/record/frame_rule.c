#include "record/frame_rule.h"

#include <dwarf.h>

#include "base/cursor.h"

const uint8_t pl_kept_registers[PL_KEPT_REGISTERS] = {
    PL_REGISTER_BX, PL_REGISTER_BP, 12, 13, 14, 15, PL_REGISTER_IP};

enum {
    RETURN_SLOT = PL_KEPT_REGISTERS - 1,
    MAX_REMEMBERED = 8
};

struct common_entry {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal;
    struct pl_cursor instructions;
};

struct machine {
    struct common_entry common;
    struct pl_frame_rule rule, initial, remembered[MAX_REMEMBERED];
    size_t depth;
    uintptr_t location;
    bool outermost;
};

/* Numbers */

static uint64_t read_leb(struct pl_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = pl_cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
    return pl_cursor_fail(cursor);
}

static uint64_t read_unsigned(struct pl_cursor *cursor)
{
    return read_leb(cursor, false);
}

static int64_t read_signed(struct pl_cursor *cursor)
{
    return (int64_t)read_leb(cursor, true);
}

static uint64_t read_fixed(struct pl_cursor *cursor, size_t size, bool is_signed)
{
    uint64_t value = 0;
    pl_cursor_copy(cursor, &value, size);
    size_t spare = 64 - 8 * size;
    return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value;
}

static uintptr_t read_pointer(struct pl_cursor *cursor, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)cursor->next : 0;
    bool is_signed = encoding & DW_EH_PE_signed;
    switch (encoding & 0x07) {
    case DW_EH_PE_uleb128:
        return base + read_leb(cursor, is_signed);
    case DW_EH_PE_udata2:
        return base + read_fixed(cursor, 2, is_signed);
    case DW_EH_PE_udata4:
        return base + read_fixed(cursor, 4, is_signed);
    default:
        return base + read_fixed(cursor, 8, false);
    }
}

/* Entries */

static struct pl_cursor tables_from(const struct pl_module *module, uintptr_t address)
{
    struct pl_cursor cursor = {module->tables_start, module->tables_end, false};
    pl_cursor_take(&cursor, address - (uintptr_t)module->tables_start);
    return cursor;
}

static struct pl_cursor take_block(struct pl_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = pl_cursor_take(cursor, size);
    struct pl_cursor block = pl_cursor_over(bytes, bytes ? size : 0);
    block.failed = !bytes;
    return block;
}

static struct pl_cursor entry_at(const struct pl_module *module, uintptr_t address)
{
    struct pl_cursor cursor = tables_from(module, address);
    return take_block(&cursor, read_fixed(&cursor, 4, false));
}

/* The last frame entry that starts at or before the address, by the index's sorted table; or 0. */
static uintptr_t search_index(const struct pl_module *module, uintptr_t address)
{
    uintptr_t index = (uintptr_t)module->frame_index;
    struct pl_cursor cursor = tables_from(module, index);
    uint8_t head[4];
    pl_cursor_copy(&cursor, head, sizeof head);
    if (head[0] != 1 || head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    read_pointer(&cursor, head[1]);
    uint32_t count = (uint32_t)read_pointer(&cursor, head[2]);
    struct row {
        int32_t start, entry;
    } row;
    const uint8_t *rows = pl_cursor_take(&cursor, count * sizeof row);
    uintptr_t found = 0;
    for (size_t low = 0, high = rows ? count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        memcpy(&row, rows + middle * sizeof row, sizeof row);
        if (index + (uintptr_t)(intptr_t)row.start <= address) {
            found = index + (uintptr_t)(intptr_t)row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static bool read_common_entry(struct pl_cursor cursor, struct common_entry *out)
{
    read_fixed(&cursor, 4, false);
    uint8_t version = pl_cursor_byte(&cursor);
    const char *augmentation = (const char *)cursor.next;
    if (!pl_cursor_take(&cursor, strnlen(augmentation, pl_cursor_left(&cursor)) + 1))
        return false;
    out->code_factor = read_unsigned(&cursor);
    out->data_factor = read_signed(&cursor);
    uint64_t return_register = version == 1 ? pl_cursor_byte(&cursor) : read_unsigned(&cursor);
    out->has_augmentation = augmentation[0] == 'z';
    struct pl_cursor data = take_block(&cursor, out->has_augmentation ? read_unsigned(&cursor) : 0);
    for (const char *letter = augmentation; *letter; letter++) {
        if (*letter == 'R')
            out->pointer_encoding = pl_cursor_byte(&data);
        else if (*letter == 'P')
            read_pointer(&data, pl_cursor_byte(&data));
        else if (*letter == 'L')
            pl_cursor_byte(&data);
        out->is_signal |= *letter == 'S';
    }
    out->instructions = cursor;
    return !cursor.failed && return_register == PL_REGISTER_IP;
}

/* Instructions */

static int slot_of(uint64_t dwarf_register)
{
    for (int slot = 0; slot < PL_KEPT_REGISTERS; slot++)
        if (pl_kept_registers[slot] == dwarf_register)
            return slot;
    return -1;
}

static void set_slot(struct pl_frame_rule *rule, int slot, bool saved, bool from_bp, int64_t offset)
{
    if (slot < 0)
        return;
    saved = saved && offset == (int16_t)offset;
    rule->is_saved = (uint8_t)((rule->is_saved & ~(1U << slot)) | (unsigned)saved << slot);
    rule->from_bp = (uint8_t)((rule->from_bp & ~(1U << slot)) | (unsigned)from_bp << slot);
    rule->saved[slot] = (int16_t)offset;
}

static void save(struct machine *machine, uint64_t dwarf_register, int64_t factored)
{
    set_slot(&machine->rule, slot_of(dwarf_register), true, false,
             factored * machine->common.data_factor);
}

static void forget(struct machine *machine, uint64_t dwarf_register)
{
    set_slot(&machine->rule, slot_of(dwarf_register), false, false, 0);
}

static void restore(struct machine *machine, uint64_t dwarf_register)
{
    int slot = slot_of(dwarf_register);
    if (slot >= 0)
        set_slot(&machine->rule, slot, machine->initial.is_saved >> slot & 1, false,
                 machine->initial.saved[slot]);
}

static void save_by_expression(struct machine *machine, uint64_t dwarf_register,
                               struct pl_cursor expression)
{
    bool from_bp = pl_cursor_byte(&expression) == DW_OP_breg0 + PL_REGISTER_BP;
    int64_t offset = read_signed(&expression);
    set_slot(&machine->rule, slot_of(dwarf_register), from_bp && !pl_cursor_left(&expression), true,
             offset);
}

static void define_frame(struct pl_frame_rule *rule, uint64_t base, int64_t offset)
{
    bool usable = base < PL_REGISTER_IP && offset == (int32_t)offset;
    rule->form = usable ? PL_FRAME_PLAIN : PL_FRAME_UNKNOWN;
    rule->base = (uint8_t)base;
    rule->offset = (int32_t)offset;
}

/* Knows the expressions that compilers and linkers emit, not the whole language. */
static void define_frame_by_expression(struct pl_frame_rule *rule, struct pl_cursor expression)
{
    uint64_t base = (uint64_t)pl_cursor_byte(&expression) - DW_OP_breg0;
    define_frame(rule, base, read_signed(&expression));
    if (rule->form == PL_FRAME_UNKNOWN || !pl_cursor_left(&expression))
        return;
    rule->form = PL_FRAME_UNKNOWN;
    uint8_t next = pl_cursor_byte(&expression);
    if (next == DW_OP_deref) {
        uint64_t addend = 0;
        if (pl_cursor_left(&expression))
            addend = pl_cursor_byte(&expression) == DW_OP_plus_uconst ? read_unsigned(&expression)
                                                                      : UINT64_MAX;
        rule->addend = (uint8_t)addend;
        if (addend <= UINT8_MAX && !pl_cursor_left(&expression))
            rule->form = PL_FRAME_INDIRECT;
    } else if (next == DW_OP_breg0 + PL_REGISTER_IP) {
        /* 0, lit15, and, litN, ge, lit3, shl, plus */
        const uint8_t *rest = pl_cursor_take(&expression, 8);
        rule->addend = rest ? (uint8_t)(rest[3] - DW_OP_lit0) : 0;
        if (rest && rest[1] == DW_OP_lit15 && rest[4] == DW_OP_ge)
            rule->form = PL_FRAME_PLT;
    }
}

static void execute_with_register(struct machine *machine, uint8_t code, struct pl_cursor *cursor)
{
    uint64_t target = read_unsigned(cursor);
    switch (code) {
    case DW_CFA_offset_extended:
        save(machine, target, (int64_t)read_unsigned(cursor));
        break;
    case DW_CFA_offset_extended_sf:
        save(machine, target, read_signed(cursor));
        break;
    case DW_CFA_restore_extended:
        restore(machine, target);
        break;
    case DW_CFA_undefined:
        machine->outermost |= target == PL_REGISTER_IP;
        forget(machine, target);
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_unsigned(cursor);
        forget(machine, target);
        break;
    case DW_CFA_same_value:
        forget(machine, target);
        break;
    case DW_CFA_expression:
        save_by_expression(machine, target, take_block(cursor, read_unsigned(cursor)));
        break;
    case DW_CFA_val_expression:
        take_block(cursor, read_unsigned(cursor));
        forget(machine, target);
        break;
    case DW_CFA_def_cfa:
        define_frame(&machine->rule, target, (int64_t)read_unsigned(cursor));
        break;
    case DW_CFA_def_cfa_sf:
        define_frame(&machine->rule, target, read_signed(cursor) * machine->common.data_factor);
        break;
    case DW_CFA_def_cfa_register:
        define_frame(&machine->rule, target, machine->rule.offset);
        break;
    default:
        pl_cursor_fail(cursor);
    }
}

static void execute_extended(struct machine *machine, uint8_t code, struct pl_cursor *cursor)
{
    struct pl_frame_rule *rule = &machine->rule;
    switch (code) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        machine->location = read_pointer(cursor, machine->common.pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += machine->common.code_factor *
                             read_fixed(cursor, (size_t)1 << (code - DW_CFA_advance_loc1), false);
        break;
    case DW_CFA_remember_state:
        if (machine->depth == MAX_REMEMBERED)
            pl_cursor_fail(cursor);
        else
            machine->remembered[machine->depth++] = *rule;
        break;
    case DW_CFA_restore_state:
        if (machine->depth)
            *rule = machine->remembered[--machine->depth];
        break;
    case DW_CFA_def_cfa_offset:
        define_frame(rule, rule->base, (int64_t)read_unsigned(cursor));
        break;
    case DW_CFA_def_cfa_offset_sf:
        define_frame(rule, rule->base, read_signed(cursor) * machine->common.data_factor);
        break;
    case DW_CFA_def_cfa_expression:
        define_frame_by_expression(rule, take_block(cursor, read_unsigned(cursor)));
        break;
    case DW_CFA_GNU_args_size:
        read_unsigned(cursor);
        break;
    default:
        execute_with_register(machine, code, cursor);
    }
}

static bool execute(struct machine *machine, struct pl_cursor cursor, uintptr_t address)
{
    while (pl_cursor_left(&cursor) && machine->location <= address) {
        uint8_t code = pl_cursor_byte(&cursor);
        uint8_t operand = code & 0x3f;
        if ((code & 0xc0) == DW_CFA_advance_loc)
            machine->location += machine->common.code_factor * operand;
        else if ((code & 0xc0) == DW_CFA_offset)
            save(machine, operand, (int64_t)read_unsigned(&cursor));
        else if ((code & 0xc0) == DW_CFA_restore)
            restore(machine, operand);
        else
            execute_extended(machine, code, &cursor);
    }
    return !cursor.failed;
}

struct pl_frame_rule pl_frame_rule_at(const struct pl_module *module, uintptr_t address)
{
    const struct pl_frame_rule unknown = {.form = PL_FRAME_UNKNOWN};
    uintptr_t found = module->frame_index ? search_index(module, address) : 0;
    if (!found)
        return unknown;
    struct pl_cursor entry = entry_at(module, found);
    uintptr_t common = (uintptr_t)entry.next;
    common -= read_fixed(&entry, 4, false);
    struct machine machine = {0};
    if (entry.failed || !read_common_entry(entry_at(module, common), &machine.common))
        return unknown;
    machine.location = read_pointer(&entry, machine.common.pointer_encoding);
    if (address - machine.location >= read_pointer(&entry, machine.common.pointer_encoding & 0x0f))
        return unknown;
    if (machine.common.is_signal)
        return (struct pl_frame_rule){.form = PL_FRAME_SIGNAL};
    if (machine.common.has_augmentation)
        take_block(&entry, read_unsigned(&entry));
    if (!execute(&machine, machine.common.instructions, address))
        return unknown;
    machine.initial = machine.rule;
    if (!execute(&machine, entry, address))
        return unknown;
    if (machine.outermost)
        return (struct pl_frame_rule){.form = PL_FRAME_OUTERMOST};
    return machine.rule.is_saved >> RETURN_SLOT & 1 ? machine.rule : unknown;
}
