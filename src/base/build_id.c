#include "base/build_id.h"

#include <link.h>

#include "base/hash.h"

/* The first module is the program, and the linker's build id is among its notes. */
static int hash_notes(struct dl_phdr_info *program, size_t size, void *context)
{
    (void)size;
    uint64_t *hash = context;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[i];
        const uint8_t *bytes = (const uint8_t *)(program->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_memsz; at++)
            *hash = pl_hash(*hash, bytes[at]);
    }
    return 1;
}

uint64_t pl_build_id(void)
{
    uint64_t hash = 0;
    dl_iterate_phdr(hash_notes, &hash);
    return hash;
}
