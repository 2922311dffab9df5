/* The exported MPI_ and PMPI_ functions. Each jumps through a table, so its target sees the
 * program's own arguments and return address. Exporting PMPI_ too catches the Fortran bindings,
 * after they have translated their handles and sentinels. */
#include "mpi_calls.h"

    .set stub_count, 0

.macro stub name
    .text
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    jmp *2f(%rip)
1:  mov $stub_count, %r11d
    jmp bind_and_jump
    .cfi_endproc
    .size \name, . - \name
    .data
2:  .quad 1b
    .set stub_count, stub_count + 1
.endm

    .data
    .p2align 3
    .globl pl_mpi_targets
    .hidden pl_mpi_targets
pl_mpi_targets:

#define STUBS(name, kind, traits) stub MPI_##name; stub PMPI_##name;
PL_MPI_CALLS(STUBS)

/* No wrapped call takes floating-point arguments, so six registers are all there is to keep. */
    .text
bind_and_jump:
    .cfi_startproc
    sub $56, %rsp
    .cfi_adjust_cfa_offset 56
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %r11d, %edi
    call pl_mpi_bind
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    jmp *%rax
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
