/* What the prober leaves in a program that gcc has compiled, and the recorder reads there.
 *
 * A probe is `test $imm32, %eax`, which changes only the flags, and those are dead at a function's
 * entry and exits. It has the length of a call, and one byte turns it into one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PL_PROBE_SECTION "parlens_probes"
#define PL_XRAY_SECTION "xray_instr_map" /* clang's table, in its place */

enum {
    PL_LATENT_OPCODE = 0xa9
};

/* Each field is an offset from itself. The entry's probe is its own `entry`. */
struct pl_probe_row {
    int32_t probe, entry;
};

/* With -Os, clang makes conditional tail calls, and puts a sled between the comparison and the
 * jump. The flags are live there. This reads two bytes. */
static inline bool pl_is_conditional_jump(const uint8_t *code)
{
    return code[0] >> 4 == 0x7 || (code[0] == 0x0f && code[1] >> 4 == 0x8);
}
