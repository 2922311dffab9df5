/* Turns addresses in a set of files into source locations. Files are opened when first needed. */
#pragma once

#include "base/names.h"
#include "symbols/code_owner.h"
#include "symbols/location.h"

struct pl_resolver;

/* `names` gets all texts, and must outlive the resolver. `ran_ns` is the real time of the run. */
struct pl_resolver *pl_resolver_create(struct pl_names *names, int64_t ran_ns);
void pl_resolver_destroy(struct pl_resolver *resolver);

/* Returns the file's index, counting from 0. */
uint32_t pl_resolver_add_file(struct pl_resolver *resolver, const char *path, const char *build_id);

/* Adds the functions at the address, outermost first. With a `callee`, the address is a call that
 * led there, and functions hidden by tail calls are added too. Returns NULL, or why the file is of
 * no use; then the one function added is named after the address. See also PL_LOOPS. */
const char *pl_resolve(struct pl_resolver *resolver, uint32_t file, uint64_t address,
                       const char *callee, pl_locations *out);

/* The compiler, with its flags if they were kept, of the code at the address; or NULL. */
const char *pl_resolve_compiler(struct pl_resolver *resolver, uint32_t file, uint64_t address);
