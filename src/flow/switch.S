/* The switch between fibers, for the System V ABI of x86-64. */
    .text

/* void pl_switch_stacks(void **from, void *to). Both stacks have this layout at the switch, so one
 * unwind table serves before and after it. */
    .globl pl_switch_stacks
    .hidden pl_switch_stacks
    .type pl_switch_stacks, @function
pl_switch_stacks:
    .cfi_startproc
    .irp kept, rbp, rbx, r12, r13, r14, r15
    push %\kept
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\kept, 0
    .endr
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    .irp kept, r15, r14, r13, r12, rbx, rbp
    pop %\kept
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\kept
    .endr
    ret
    .cfi_endproc
    .size pl_switch_stacks, . - pl_switch_stacks

/* The outermost frame of a fiber. An unwinder looks one byte before a return address. */
    .globl pl_fiber_base
    .hidden pl_fiber_base
    .type pl_fiber_base, @function
    .cfi_startproc
    .cfi_undefined rip
    nop
pl_fiber_base:
    call pl_fiber_begin
    ud2
    .cfi_endproc
    .size pl_fiber_base, . - pl_fiber_base

    .section .note.GNU-stack, "", @progbits
