#include "adapters/functions/patching.h"

#include <string.h>
#include <sys/mman.h>

#include "adapters/functions/trampolines.h"
#include "format/live.h"
#include "format/probe_table.h"

enum {
    CALL = 0xe8,
    CALL_BYTES = 5,
    SHORT_JUMP = 0xeb,
    SHORT_BRANCH = 0x70, /* with a condition in the low bits */
    TWO_BYTE_OPCODE = 0x0f,
    RETURN = 0xc3,
    NOP = 0x90,
    SLED_BYTES = 9, /* after the jump */
    EXIT_STUB = 16,
    BRANCH_STUB = 32,
    REACH = 1 << 30,
};

/* The heap grows from the end of an executable, so only places below the code are tried. */
static uint8_t *map_page_near(const struct pl_probed_file *file)
{
    for (uintptr_t distance = PL_PAGE; distance < PL_MIN(file->code_start, REACH);
         distance += distance / 8 / PL_PAGE * PL_PAGE + PL_PAGE) {
        uintptr_t wanted = file->code_start - distance;
        void *page = mmap((void *)wanted, PL_PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return NULL;
        if ((uintptr_t)page + REACH > file->code_start &&
            (uintptr_t)page < file->code_start + REACH)
            return page;
        munmap(page, PL_PAGE);
    }
    return NULL;
}

static void write_stub(uint8_t *stub, void (*target)(void))
{
    static const uint8_t jump_through_next_word[8] = {0xff, 0x25, 2};
    memcpy(stub, jump_through_next_word, sizeof jump_through_next_word);
    memcpy(stub + sizeof jump_through_next_word, (const void *)&target, sizeof target);
}

bool pl_prepare_file(struct pl_probed_file *file)
{
    file->stubs = file->code_end - file->code_start < REACH ? map_page_near(file) : NULL;
    if (!file->stubs)
        return false;
    write_stub(file->stubs, pl_entry_trampoline);
    write_stub(file->stubs + EXIT_STUB, pl_exit_trampoline);
    write_stub(file->stubs + BRANCH_STUB, pl_branch_trampoline);
    return mprotect(file->stubs, PL_PAGE, PROT_READ | PROT_EXEC) == 0;
}

bool pl_is_latent(const struct pl_probe *probe)
{
    const uint8_t *code = probe->code;
    return probe->form == PL_PROBE_TEST        ? code[0] == PL_LATENT_OPCODE
           : probe->form == PL_PROBE_EXIT_SLED ? code[0] == RETURN
                                               : code[0] == SHORT_JUMP && code[1] == SLED_BYTES;
}

bool pl_make_writable(const struct pl_probed_file *file, bool writable)
{
    return mprotect((void *)file->code_start, file->code_end - file->code_start,
                    PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
}

static uint8_t *call_of(const struct pl_probe *probe)
{
    return probe->code + (probe->form == PL_PROBE_TEST        ? 0
                          : probe->form == PL_PROBE_EXIT_SLED ? 1
                                                              : 2);
}

uintptr_t pl_probe_return_address(const struct pl_probe *probe)
{
    return (uintptr_t)call_of(probe) + CALL_BYTES;
}

static void prepare_probe(const struct pl_probe *probe, const uint8_t *stubs)
{
    static const uint8_t nop_of_four[] = {0x0f, 0x1f, 0x40, 0};
    const uint8_t *stub = stubs + (probe->code == probe->entry           ? 0
                                   : probe->form == PL_PROBE_BRANCH_SLED ? BRANCH_STUB
                                                                         : EXIT_STUB);
    uint8_t *call = call_of(probe);
    int32_t distance = (int32_t)((uintptr_t)stub - pl_probe_return_address(probe));
    memcpy(call + 1, &distance, sizeof distance);
    if (probe->form != PL_PROBE_TEST)
        call[0] = CALL;
    if (probe->form == PL_PROBE_JUMP_SLED || probe->form == PL_PROBE_BRANCH_SLED)
        memcpy(call + CALL_BYTES, nop_of_four, sizeof nop_of_four);
    if (probe->form == PL_PROBE_EXIT_SLED)
        call[CALL_BYTES] = RETURN;
}

/* The jump that skips the sled unless the tail call after it will be made. */
static uint8_t opposite_branch(const struct pl_probe *probe)
{
    const uint8_t *branch = probe->code + 2 + SLED_BYTES;
    return SHORT_BRANCH | ((branch[branch[0] == TWO_BYTE_OPCODE] & 0xf) ^ 1);
}

static void switch_probe(const struct pl_probe *probe, bool on)
{
    volatile uint8_t *code = probe->code;
    atomic_thread_fence(memory_order_release);
    if (probe->form == PL_PROBE_TEST)
        code[0] = on ? CALL : PL_LATENT_OPCODE;
    else if (probe->form == PL_PROBE_EXIT_SLED)
        code[0] = on ? NOP : RETURN;
    else if (probe->form == PL_PROBE_BRANCH_SLED)
        code[0] = on ? opposite_branch(probe) : SHORT_JUMP;
    else
        code[1] = on ? 0 : SLED_BYTES;
}

void pl_switch_probes(struct pl_function *function, bool on)
{
    /* No entry is seen whose exit will not be. */
    function->is_on = on;
    for (uint32_t i = 0; i < function->probe_count; i++) {
        uint32_t place = on ? function->probe_count - 1 - i : i;
        if (on)
            prepare_probe(&function->probes[place], function->file->stubs);
        switch_probe(&function->probes[place], on);
    }
}
