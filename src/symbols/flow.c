#include "symbols/flow.h"

#ifdef PL_HAVE_ZYDIS
#include <Zydis/Zydis.h>
#endif

struct instruction {
    uint64_t address, end;
    uint64_t target; /* of a direct jump, or 0 */
    bool goes_on, is_indirect_jump, is_padding;
    bool starts_block;
    /* An address that it loads, or the table of whole addresses that it jumps through; or 0. */
    uint64_t data;
    uint8_t data_register; /* 1 + that which it loads the address into, or reads a table through */
};

typedef PL_ARRAY(struct instruction) instruction_list;

#ifdef PL_HAVE_ZYDIS

enum {
    NEXT_ADDRESS = 5 /* in place of a register */
};

bool pl_can_read_code(void)
{
    return true;
}

static bool ends_flow(const ZydisDecodedInstruction *decoded, uint64_t end,
                      struct pl_surroundings file)
{
    if (decoded->meta.category != ZYDIS_CATEGORY_CALL)
        return decoded->meta.category == ZYDIS_CATEGORY_RET ||
               decoded->meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
               decoded->mnemonic == ZYDIS_MNEMONIC_UD2;
    if (decoded->raw.imm[0].is_relative)
        return file.never_returns(file.context, end + (uint64_t)decoded->raw.imm[0].value.s, false);
    return !decoded->raw.modrm.mod && decoded->raw.modrm.rm == NEXT_ADDRESS &&
           file.never_returns(file.context, end + (uint64_t)decoded->raw.disp.value, true);
}

static void note_data(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
    enum {
        WITH_INDEX = 4
    };
    bool has_no_base = !decoded->raw.modrm.mod && decoded->raw.modrm.rm == WITH_INDEX &&
                       decoded->raw.sib.base == NEXT_ADDRESS;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && !decoded->raw.modrm.mod &&
        decoded->raw.modrm.rm == NEXT_ADDRESS) {
        out->data = out->end + (uint64_t)decoded->raw.disp.value;
        out->data_register = (uint8_t)(1 + decoded->raw.modrm.reg + 8 * decoded->raw.rex.R);
    } else if (out->is_indirect_jump && has_no_base) {
        out->data = (uint64_t)decoded->raw.disp.value;
    } else if (decoded->mnemonic == ZYDIS_MNEMONIC_MOVSXD && decoded->raw.modrm.mod != 3 &&
               decoded->raw.modrm.rm == WITH_INDEX) {
        out->data_register = (uint8_t)(1 + decoded->raw.sib.base + 8 * decoded->raw.rex.B);
    }
}

static void decode(struct pl_code code, struct pl_surroundings file, instruction_list *out)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded;
    for (size_t at = 0; at < code.size; at += decoded.length) {
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes + at,
                                                        code.size - at, &decoded)))
            decoded = (ZydisDecodedInstruction){.length = 1};
        uint64_t end = code.address + at + decoded.length;
        bool is_jump = decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
        bool is_direct = (is_jump || decoded.meta.category == ZYDIS_CATEGORY_COND_BR) &&
                         decoded.raw.imm[0].is_relative;
        PL_PUSH(*out, (struct instruction){
                          .address = code.address + at,
                          .end = end,
                          .target = is_direct ? end + (uint64_t)decoded.raw.imm[0].value.s : 0,
                          .goes_on = !ends_flow(&decoded, end, file),
                          .is_indirect_jump = is_jump && !is_direct,
                          .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP});
        note_data(&decoded, &PL_LAST(*out));
    }
}

#else

bool pl_can_read_code(void)
{
    return false;
}

static void decode(struct pl_code code, struct pl_surroundings file, instruction_list *out)
{
    (void)code, (void)file, (void)out;
}

#endif

void pl_flow_deinit(pl_flow *flow)
{
    PL_EACH (block, *flow)
        PL_RELEASE(block->successors);
    PL_RELEASE(*flow);
}

uint32_t pl_block_at(const pl_flow *flow, uint64_t address)
{
    size_t before = PL_COUNT_LEADING(*flow, block, block->start <= address);
    return before && address < flow->at[before - 1].end ? (uint32_t)before - 1 : PL_NONE;
}

/* A case of a switch. */
struct table_edge {
    uint64_t jump, target;
};

typedef PL_ARRAY(struct table_edge) edge_list;

static struct instruction *instruction_at(const instruction_list *code, uint64_t address)
{
    size_t place = PL_COUNT_LEADING(*code, each, each->address < address);
    return place < code->count && code->at[place].address == address ? &code->at[place] : NULL;
}

/* A table of offsets is read through a register shortly before the jump, and its address was put
 * there by the nearest such load. 0 if there is none. */
static uint64_t table_of(const instruction_list *code, size_t jump)
{
    enum {
        SHORTLY = 8
    };
    uint8_t wanted = 0;
    for (size_t i = jump; !wanted && i-- > pl_excess(jump, SHORTLY);)
        wanted = code->at[i].data_register;
    for (size_t i = jump; wanted && i-- > 0;)
        if (code->at[i].data && code->at[i].data_register == wanted)
            return code->at[i].data;
    return 0;
}

/* A table ends where other data starts, or an entry leads to no instruction. */
static void read_table(instruction_list *code, size_t jump, struct pl_surroundings file,
                       edge_list *out)
{
    bool has_addresses = code->at[jump].data;
    uint64_t table = has_addresses ? code->at[jump].data : table_of(code, jump);
    uint64_t end = table ? UINT64_MAX : 0;
    PL_EACH (other, *code)
        end = other->data > table ? PL_MIN(end, other->data) : end;
    size_t size = has_addresses ? sizeof(uint64_t) : sizeof(int32_t);
    const void *bytes;
    for (uint64_t at = table; at < end && (bytes = file.bytes_at(file.context, at, size));
         at += size) {
        uint64_t entry = 0;
        memcpy(&entry, bytes, size);
        struct instruction *target =
            instruction_at(code, has_addresses ? entry : table + (uint64_t)(int32_t)entry);
        if (!target)
            return;
        target->starts_block = true;
        PL_PUSH(*out, (struct table_edge){code->at[jump].address, target->address});
    }
}

static void mark_starts(instruction_list *code)
{
    for (size_t i = 0; i < code->count; i++) {
        const struct instruction *before = i ? &code->at[i - 1] : NULL;
        code->at[i].starts_block |=
            !before || before->target || !before->goes_on || before->end != code->at[i].address;
        struct instruction *target =
            code->at[i].target ? instruction_at(code, code->at[i].target) : NULL;
        if (target)
            target->starts_block = true;
    }
}

static void link_blocks(const pl_flow *flow, struct pl_flow_block *from, uint64_t address)
{
    uint32_t to = pl_block_at(flow, address);
    if (to != PL_NONE && flow->at[to].start == address)
        PL_PUSH(from->successors, to);
}

/* Padding after a jump is never run, and would make the block after it look like a loop's entry. */
static void drop_padding(pl_flow *flow, const instruction_list *code)
{
    PL_AUTO_FREE bool *is_reached = pl_alloc(flow->count, sizeof *is_reached);
    PL_EACH (block, *flow)
        PL_EACH (next, block->successors)
            is_reached[*next] = true;
    for (size_t i = 1; i < flow->count; i++)
        if (!is_reached[i] && instruction_at(code, flow->at[i].start)->is_padding)
            flow->at[i].successors.count = 0;
}

void pl_read_flow(const struct pl_code *parts, size_t count, struct pl_surroundings file,
                  pl_flow *out)
{
    instruction_list code = {0};
    for (size_t i = 0; i < count; i++)
        decode(parts[i], file, &code);
    edge_list cases = {0};
    for (size_t i = 0; i < code.count; i++)
        if (code.at[i].is_indirect_jump)
            read_table(&code, i, file, &cases);
    mark_starts(&code);
    PL_EACH (instruction, code) {
        if (instruction->starts_block)
            PL_PUSH(*out, (struct pl_flow_block){.start = instruction->address});
        PL_LAST(*out).last = instruction->address;
        PL_LAST(*out).end = instruction->end;
        PL_LAST(*out).decides = instruction->target && instruction->goes_on;
    }
    PL_EACH (block, *out) {
        const struct instruction *last = instruction_at(&code, block->last);
        link_blocks(out, block, last->target);
        if (last->goes_on)
            link_blocks(out, block, last->end);
    }
    PL_EACH (edge, cases)
        link_blocks(out, &out->at[pl_block_at(out, edge->jump)], edge->target);
    drop_padding(out, &code);
    PL_RELEASE(cases);
    PL_RELEASE(code);
}
