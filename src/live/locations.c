#include "live/locations.h"

#include <dwarf.h>

#include "live/memory.h"

enum {
    STACK_DEPTH = 64,
    MOST_STEPS = 10000,
    MOST_NESTING = 8,
    /* rbx, rbp, rsp and r12 to r15 */
    KEPT_REGISTERS = 1 << 3 | 1 << 6 | 1 << 7 | 0xf << 12,
};

struct machine {
    const struct pl_whereabouts *where;
    Dwarf_Attribute *attribute;
    uintptr_t object;
    uint64_t stack[STACK_DEPTH];
    size_t depth;
    const char *problem;
    /* What the top of the stack is. */
    enum {
        IS_ADDRESS,
        IS_VALUE,
        IS_BLOCK
    } result;
    uintptr_t slot; /* of a value that is in a register */
    Dwarf_Block block;
};

static int nesting;

bool pl_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *out)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &found), out) != NULL;
}

static uint64_t fail(struct machine *machine, const char *problem)
{
    machine->problem = machine->problem ? machine->problem : problem;
    return 0;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < STACK_DEPTH)
        machine->stack[machine->depth++] = value;
    else
        fail(machine, PL_OPTIMISED_AWAY);
}

static uint64_t pick(struct machine *machine, uint64_t below)
{
    return below < machine->depth ? machine->stack[machine->depth - 1 - below]
                                  : fail(machine, PL_OPTIMISED_AWAY);
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = pick(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    const struct pl_program_frame *frame = machine->where->frame;
    if (!frame || number >= PL_DWARF_REGISTERS || !(KEPT_REGISTERS >> number & 1))
        return fail(machine, PL_OPTIMISED_AWAY);
    /* The slot has what an earlier `set` has written. */
    return frame->slots[number] && number != PL_DWARF_STACK_POINTER
               ? *(const uintptr_t *)frame->slots[number]
               : frame->values[number];
}

static uint64_t read_word(struct machine *machine, uintptr_t address, uint64_t size)
{
    uint64_t value = 0;
    const char *problem = pl_read_memory(address, &value, PL_MIN(size, sizeof value));
    return problem ? fail(machine, problem) : value;
}

static uint64_t value_of(struct machine *machine, Dwarf_Attribute *attribute)
{
    int64_t value = 0;
    fail(machine,
         attribute ? pl_evaluate(machine->where, attribute, 0, false, &value) : PL_OPTIMISED_AWAY);
    return (uint64_t)value;
}

static const char *read_variable(const struct pl_whereabouts *where, Dwarf_Die *variable,
                                 int64_t *out);

/* An operand that lies in another section or entry. */
static uint64_t read_indirect(struct machine *machine, Dwarf_Op *op)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    uint64_t value = 0;
    if (op->atom == DW_OP_GNU_variable_value)
        fail(machine, dwarf_getlocation_die(machine->attribute, op, &variable)
                          ? PL_OPTIMISED_AWAY
                          : read_variable(machine->where, &variable, (int64_t *)&value));
    else if (dwarf_getlocation_attr(machine->attribute, op, &attribute) != 0 ||
             (dwarf_formaddr(&attribute, &value) != 0 && dwarf_formudata(&attribute, &value) != 0))
        fail(machine, PL_OPTIMISED_AWAY);
    return value;
}

static uint64_t calculate(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
    int64_t left = (int64_t)a;
    int64_t right = (int64_t)b;
    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        return right == -1 ? -a
               : right     ? (uint64_t)(left / right)
                           : fail(machine, PL_OPTIMISED_AWAY);
    case DW_OP_mod:
        return b ? a % b : fail(machine, PL_OPTIMISED_AWAY);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(left >> PL_MIN(b, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return left < right;
    case DW_OP_le:
        return left <= right;
    case DW_OP_gt:
        return left > right;
    case DW_OP_ge:
        return left >= right;
    default:
        return fail(machine, PL_OPTIMISED_AWAY);
    }
}

/* For an operation that ends by pushing one value. */
static uint64_t find_value(struct machine *machine, Dwarf_Op *op)
{
    const struct pl_whereabouts *where = machine->where;
    Dwarf_Attribute base;
    Dwarf_Die function = where->function;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op->atom - (uint64_t)DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return op->number;
    case DW_OP_addr:
        return where->module->bias + op->number;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return where->module->bias + read_indirect(machine, op);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
    case DW_OP_GNU_variable_value:
        return read_indirect(machine, op);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(machine, op->atom - (uint64_t)DW_OP_breg0) + op->number;
    case DW_OP_bregx:
        return read_register(machine, op->number) + op->number2;
    case DW_OP_fbreg:
        return value_of(machine,
                        where->frame ? dwarf_attr(&function, DW_AT_frame_base, &base) : NULL) +
               op->number;
    case DW_OP_call_frame_cfa:
        return where->frame && where->frame->frame_address ? where->frame->frame_address
                                                           : fail(machine, PL_OPTIMISED_AWAY);
    case DW_OP_push_object_address:
        return machine->object;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return where->module->thread_storage
                   ? where->module->thread_storage + pop(machine)
                   : fail(machine, "has not been used by this thread yet");
    case DW_OP_dup:
        return pick(machine, 0);
    case DW_OP_over:
        return pick(machine, 1);
    case DW_OP_pick:
        return pick(machine, op->number);
    case DW_OP_deref:
        return read_word(machine, pop(machine), sizeof(uint64_t));
    case DW_OP_deref_size:
        return read_word(machine, pop(machine), op->number);
    case DW_OP_plus_uconst:
        return pop(machine) + op->number;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_abs:
        return (int64_t)pick(machine, 0) < 0 ? -pop(machine) : pop(machine);
    default: {
        uint64_t right = pop(machine);
        return calculate(machine, op->atom, pop(machine), right);
    }
    }
}

static void name_register(struct machine *machine, uint64_t number)
{
    push(machine, read_register(machine, number));
    machine->result = IS_VALUE;
    if (!machine->problem && number != PL_DWARF_STACK_POINTER)
        machine->slot = machine->where->frame->slots[number];
}

/* Moves the top of the stack below so many others. */
static void bury(struct machine *machine, size_t others)
{
    uint64_t top = pick(machine, 0);
    pick(machine, others);
    if (machine->problem)
        return;
    uint64_t *place = machine->stack + machine->depth - 1 - others;
    memmove(place + 1, place, others * sizeof *place);
    *place = top;
}

static void execute(struct machine *machine, Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_reg0 ... DW_OP_reg31:
        name_register(machine, op->atom - (uint64_t)DW_OP_reg0);
        break;
    case DW_OP_regx:
        name_register(machine, op->number);
        break;
    case DW_OP_stack_value:
        machine->result = IS_VALUE;
        break;
    case DW_OP_implicit_value:
        machine->result = IS_BLOCK;
        if (dwarf_getlocation_implicit_value(machine->attribute, op, &machine->block) != 0)
            fail(machine, PL_OPTIMISED_AWAY);
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        bury(machine, 1);
        break;
    case DW_OP_rot:
        bury(machine, 2);
        break;
    case DW_OP_nop:
        break;
    default:
        push(machine, find_value(machine, op));
    }
}

static void run(struct machine *machine, Dwarf_Op *ops, size_t count)
{
    enum {
        BRANCH_BYTES = 3
    };
    size_t next = 0;
    for (int steps = 0; next < count && !machine->problem; steps++) {
        Dwarf_Op *op = &ops[next++];
        if (steps == MOST_STEPS) {
            fail(machine, PL_OPTIMISED_AWAY);
        } else if (op->atom != DW_OP_skip && op->atom != DW_OP_bra) {
            execute(machine, op);
        } else if (op->atom == DW_OP_skip || pop(machine)) {
            for (next = 0;
                 next < count && ops[next].offset < op->offset + BRANCH_BYTES + op->number;)
                next++;
        }
    }
    if (machine->result != IS_BLOCK)
        pick(machine, 0);
}

static bool find_ops(const struct pl_whereabouts *where, Dwarf_Attribute *attribute, Dwarf_Op **ops,
                     size_t *count)
{
    uint64_t address = where->frame ? where->frame->address - where->module->bias : 0;
    return dwarf_getlocation_addr(attribute, address, ops, count, 1) == 1 && *count;
}

static void add_piece(const struct machine *machine, size_t offset, size_t size)
{
    if (machine->problem)
        return;
    const uint64_t *top = &machine->stack[PL_MAX(machine->depth, 1) - 1];
    if (machine->result == IS_BLOCK)
        pl_fill_copy(offset, machine->block.data, PL_MIN(size, machine->block.length), 0);
    else if (machine->result == IS_VALUE)
        pl_fill_copy(offset, top, PL_MIN(size, sizeof *top), machine->slot);
    else if (!pl_check_memory(*top, size, false))
        pl_fill_copy(offset, (const void *)*top, size, *top);
}

static size_t size_of_variable(Dwarf_Die *variable)
{
    Dwarf_Die type;
    Dwarf_Word size = 0;
    return pl_follow(variable, DW_AT_type, &type) && dwarf_aggregate_size(&type, &size) == 0
               ? PL_MIN(size, PL_LONGEST_COPY)
               : 0;
}

static const char *copy_constant(Dwarf_Attribute *attribute, size_t size, uintptr_t *out)
{
    Dwarf_Block block;
    int64_t value = 0;
    const char *text = dwarf_formstring(attribute);
    if (text)
        block = (Dwarf_Block){strlen(text) + 1, (unsigned char *)text};
    else if (dwarf_formblock(attribute, &block) != 0 &&
             !pl_evaluate(NULL, attribute, 0, false, &value))
        block = (Dwarf_Block){sizeof value, (unsigned char *)&value};
    else if (dwarf_formblock(attribute, &block) != 0)
        return PL_OPTIMISED_AWAY;
    *out = pl_new_copy(PL_MAX(size, block.length));
    pl_fill_copy(0, block.data, block.length, 0);
    return NULL;
}

/* All pieces are found before the copy is made, since finding one may make another. */
static const char *join_pieces(const struct pl_whereabouts *where, Dwarf_Attribute *attribute,
                               Dwarf_Op *ops, size_t count, size_t size, uintptr_t *out)
{
    PL_ARRAY(struct machine) pieces = {0};
    size_t total = 0;
    for (size_t start = 0, end = 0; end < count; end++) {
        if (ops[end].atom != DW_OP_piece)
            continue;
        PL_PUSH(pieces, (struct machine){where, attribute});
        run(&PL_LAST(pieces), ops + start, end - start);
        total += PL_MIN(ops[end].number, PL_LONGEST_COPY);
        start = end + 1;
    }
    *out = pl_new_copy(PL_MIN(PL_MAX(total, size), PL_LONGEST_COPY));
    const struct machine *piece = pieces.at;
    for (size_t i = 0, offset = 0; i < count && piece; i++) {
        if (ops[i].atom == DW_OP_piece)
            add_piece(piece++, offset, ops[i].number);
        offset += ops[i].atom == DW_OP_piece ? ops[i].number : 0;
    }
    PL_RELEASE(pieces);
    return NULL;
}

/* The loader moves a library's variable into the program, if the program names it. */
static uintptr_t as_linked(const struct pl_whereabouts *where, Dwarf_Die *variable,
                           uintptr_t address)
{
    const char *symbol =
        where->module->is_library && dwarf_hasattr_integrate(variable, DW_AT_external)
            ? pl_debug_symbol_of(variable)
            : NULL;
    uintptr_t linked = symbol ? (uintptr_t)pl_live_host->find_symbol(symbol) : 0;
    const struct pl_live_module *owner = pl_users_module_at(linked);
    return owner && !owner->is_library ? linked : address;
}

const char *pl_locate_variable(const struct pl_whereabouts *where, Dwarf_Die *variable,
                               uintptr_t *out)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    size_t size = size_of_variable(variable);
    if (!dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        return dwarf_attr_integrate(variable, DW_AT_const_value, &attribute)
                   ? copy_constant(&attribute, size, out)
                   : PL_OPTIMISED_AWAY;
    if (!find_ops(where, &attribute, &ops, &count))
        return PL_OPTIMISED_AWAY;
    if (ops[count - 1].atom == DW_OP_piece)
        return join_pieces(where, &attribute, ops, count, size, out);
    struct machine machine = {where, &attribute};
    run(&machine, ops, count);
    if (machine.problem)
        return machine.problem;
    if (machine.result == IS_ADDRESS) {
        *out = as_linked(where, variable, pop(&machine));
        return NULL;
    }
    size = PL_MAX(size, machine.result == IS_BLOCK ? machine.block.length : sizeof(uint64_t));
    *out = pl_new_copy(size);
    add_piece(&machine, 0, size);
    return NULL;
}

static const char *read_variable(const struct pl_whereabouts *where, Dwarf_Die *variable,
                                 int64_t *out)
{
    uintptr_t address = 0;
    uint64_t value = 0;
    size_t size = size_of_variable(variable);
    if (nesting == MOST_NESTING || !size || size > sizeof value)
        return PL_OPTIMISED_AWAY;
    nesting++;
    const char *problem = pl_locate_variable(where, variable, &address);
    nesting--;
    if (problem || (problem = pl_read_memory(address, &value, size)))
        return problem;
    size_t spare = 8 * (sizeof value - size);
    *out = (int64_t)(value << spare) >> spare;
    return NULL;
}

const char *pl_evaluate(const struct pl_whereabouts *where, Dwarf_Attribute *attribute,
                        uintptr_t object, bool pushes_object, int64_t *out)
{
    Dwarf_Die variable;
    Dwarf_Op *ops;
    size_t count;
    switch (dwarf_whatform(attribute)) {
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        return dwarf_formsdata(attribute, out) ? PL_OPTIMISED_AWAY : NULL;
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
        return dwarf_formudata(attribute, (Dwarf_Word *)out) ? PL_OPTIMISED_AWAY : NULL;
    default:
        break;
    }
    if (where && dwarf_formref_die(attribute, &variable))
        return read_variable(where, &variable, out);
    Dwarf_Block block;
    /* libdw takes only some attributes for locations, and a stride is not among them. */
    Dwarf_Attribute location = *attribute;
    location.code = dwarf_formblock(attribute, &block) == 0 ? DW_AT_location : attribute->code;
    if (!where || nesting == MOST_NESTING || !find_ops(where, &location, &ops, &count))
        return PL_OPTIMISED_AWAY;
    struct machine machine = {where, &location, object, {object}, pushes_object};
    nesting++;
    run(&machine, ops, count);
    nesting--;
    if (!machine.problem && machine.result != IS_BLOCK)
        *out = (int64_t)pop(&machine);
    return machine.result == IS_BLOCK ? PL_OPTIMISED_AWAY : machine.problem;
}
