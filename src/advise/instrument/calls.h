/* What the functions of the C, C++ and Fortran libraries do, since they are not instrumented. */
#pragma once

/* Words with spaces between them, or NULL for a function that is not known. Each word is an effect,
 * and the arguments that it is about: digits from 0, or 'r' for the result.
 *
 *   rAS wAS   reads or writes S bytes at A; S may be two arguments, which are multiplied
 *   cABS      copies from B to A          tA[S] TA[S]  reads a text; has written one
 *   aAS fA    has allocated; frees        dA DA NA     reads, has written, has allocated an array
 *   F S       uses a file, or hidden state          p[A]  may read at each pointer but A
 *
 * "" is a function of its arguments alone. */
const char *pl_effects_of(const char *symbol);
