/* See trampolines.h. */

/* x87, SSE, AVX and AVX-512. */
#define VECTOR_STATE 0xe7
#define XSAVE_HEADER 512
#define DEFAULT_MXCSR 0x1f80

.macro FUNCTION name
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro TRAMPOLINE name, hot, slow, keeps_flags=0
FUNCTION \name
    endbr64
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .rept 2 * \keeps_flags /* twice, for the stack's alignment */
    pushf
    .endr
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    mov %rbp, %rdi
    call \hot
    test %al, %al
    jz 2f
1:
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    .rept 2 * \keeps_flags
    popf
    .endr
    pop %rbp
    .cfi_remember_state
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_restore_state
2:
    lea \slow(%rip), %rsi
    mov %rbp, %rdi
    call keep_vectors
    jmp 1b
END \name
.endm

    .text

TRAMPOLINE pl_entry_trampoline, pl_enter_function, pl_enter_function_slowly
TRAMPOLINE pl_exit_trampoline, pl_exit_function, pl_exit_function_slowly
TRAMPOLINE pl_branch_trampoline, pl_exit_function, pl_exit_function_slowly, 1

/* Calls the function in %rsi, with the argument in %rdi, and without the program's traps on
 * floating-point exceptions. */
FUNCTION keep_vectors
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov pl_vector_state_size(%rip), %rax
    test %rax, %rax
    jz 1f
    sub %rax, %rsp
    and $-64, %rsp
    xor %edx, %edx
    .irp word, 0, 1, 2, 3, 4, 5, 6, 7
    mov %rdx, XSAVE_HEADER + 8 * \word(%rsp)
    .endr
    mov $VECTOR_STATE, %eax
    xsave64 (%rsp)
    ldmxcsr default_mxcsr(%rip)
    call *%rsi
    xor %edx, %edx
    mov $VECTOR_STATE, %eax
    xrstor64 (%rsp)
    jmp 2f
1:
    sub $XSAVE_HEADER, %rsp
    and $-16, %rsp
    fxsave64 (%rsp)
    ldmxcsr default_mxcsr(%rip)
    call *%rsi
    fxrstor64 (%rsp)
2:
    leave
    .cfi_def_cfa %rsp, 8
    ret
END keep_vectors

FUNCTION pl_probed_nothing
    call pl_entry_trampoline
    call pl_exit_trampoline
    ret
END pl_probed_nothing

FUNCTION pl_plain_nothing
    ret
END pl_plain_nothing

    .section .rodata
    .p2align 2
default_mxcsr:
    .long DEFAULT_MXCSR

    .section .note.GNU-stack, "", @progbits
