#include "cli/sleds.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "format/probe_table.h"

/* A jump over a nop; and a test and a nop. */
static const uint8_t SLED[] = {0xeb, 0x09, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 0x02, 0, 0};
static const uint8_t FLAT[sizeof SLED] = {
    PL_LATENT_OPCODE, 0xff, 0xff, 0xff, 0x7f, 0x66, 0x0f, 0x1f, 0x44, 0, 0};

static bool has_sleds(Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && pl_equal(name, PL_XRAY_SECTION))
            return true;
    }
    return false;
}

static void flatten_section(int descriptor, const GElf_Shdr *header)
{
    PL_AUTO_FREE uint8_t *code = pl_alloc(header->sh_size + 2, 1);
    size_t size = pl_read_at(descriptor, code, header->sh_size, header->sh_offset);
    bool is_changed = false;
    for (uint8_t *at = code; (at = memmem(at, size - (size_t)(at - code), SLED, sizeof SLED));
         at += sizeof SLED) {
        if (pl_is_conditional_jump(at + sizeof SLED))
            continue;
        memcpy(at, FLAT, sizeof FLAT);
        is_changed = true;
    }
    if (is_changed && lseek(descriptor, (off_t)header->sh_offset, SEEK_SET) >= 0)
        pl_write_all(descriptor, code, size);
}

static void flatten_file(const char *path)
{
    struct stat status;
    PL_AUTO_CLOSE int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    elf_version(EV_CURRENT);
    Elf *elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Shdr header;
    if (elf && gelf_getclass(elf) == ELFCLASS64 && has_sleds(elf))
        for (Elf_Scn *section = NULL;
             (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
            if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
                flatten_section(descriptor, &header);
    elf_end(elf);
}

void pl_flatten_sleds(char *const *command)
{
    const char *output = NULL;
    bool links = true;
    for (char *const *word = command + 1; *word; word++) {
        /* Writing to an older object would tell make that it is up to date. */
        if (pl_matches(*word, "-S -E -M -MM -fsyntax-only"))
            return;
        links &= !pl_equal(*word, "-c");
        if (pl_starts_with(*word, "-o"))
            output = (*word)[2] ? *word + 2 : word[1];
    }
    if (output || links)
        flatten_file(output ? output : "a.out");
    for (char *const *word = command + 1; !output && !links && *word; word++) {
        const char *name = pl_base_name(*word);
        const char *ending = strrchr(name, '.');
        PL_AUTO_FREE char *object =
            **word != '-' && ending ? pl_format("%.*s.o", (int)(ending - name), name) : NULL;
        if (object)
            flatten_file(object);
    }
}
