/* How to get from a frame to its caller, from the call frame information in .eh_frame (DWARF 5
 * section 6.4; the x86-64 psABI for register numbers; the LSB for the encodings).
 *
 * The usual unwinders do not serve here: libgcc's reads memory unchecked, which a sample in
 * hand-written assembly turns into a crash, and neither it nor libunwind tells which stack slots a
 * path depends on. */
#pragma once

#include "record/modules.h"

enum {
    PL_REGISTER_BX = 3,
    PL_REGISTER_BP = 6,
    PL_REGISTER_SP = 7,
    PL_REGISTER_IP = 16,
    PL_REGISTER_COUNT = 17,
    PL_KEPT_REGISTERS = 7,
};

/* The registers that a callee keeps for its caller, and the return address. */
extern const uint8_t pl_kept_registers[PL_KEPT_REGISTERS];

/* How the canonical frame address, the caller's stack pointer, is found. */
enum pl_frame_form {
    PL_FRAME_UNKNOWN,
    PL_FRAME_OUTERMOST,
    PL_FRAME_PLAIN,    /* base + offset */
    PL_FRAME_INDIRECT, /* *(base + offset) + addend: the function realigns its stack */
    PL_FRAME_PLT,      /* base + offset, and 8 more from byte `addend` of a 16-byte entry on */
    PL_FRAME_SIGNAL,   /* a ucontext_t lies at the stack pointer */
};

struct pl_frame_rule {
    uint8_t form, base;
    uint8_t addend;
    uint8_t
        from_bp; /* a bit for each of `saved` that counts from rbp, not from the frame address */
    int32_t offset;
    uint8_t is_saved; /* a bit for each of `saved` that is in use */
    int16_t saved[PL_KEPT_REGISTERS];
};

struct pl_frame_rule pl_frame_rule_at(const struct pl_module *module, uintptr_t address);
