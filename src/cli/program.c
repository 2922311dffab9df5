#include "cli/program.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/launcher.h"
#include "base/text.h"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *pl_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? pl_copy_text(name) : NULL;
    const char *places = getenv("PATH");
    for (places = places ? places : "/usr/bin:/bin";; places++) {
        int length = (int)strcspn(places, ":");
        char *path = pl_format("%.*s/%s", length ? length : 1, length ? places : ".", name);
        if (is_program(path))
            return path;
        free(path);
        places += length;
        if (!*places)
            return NULL;
    }
}

const char *pl_program_word(char *const *command)
{
    for (char *const *word = command; *word; word++) {
        if (pl_is_launcher(pl_base_name(*word)))
            continue;
        /* Launchers look in the current directory too. */
        PL_AUTO_FREE char *path = pl_find_program(*word);
        bool is_value =
            word > command &&
            pl_matches(word[-1], "--mca -mca -x -H -host --host -hosts --map-by --bind-to "
                                 "-launcher -launcher-exec -p -J");
        is_value |= word > command + 1 && pl_matches(word[-2], "--mca -mca -env -genv");
        if (!is_value && (path || is_program(*word) || word == command))
            return *word;
    }
    return command[0];
}

const char *pl_why_unmeasurable(const char *path)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header;
    struct stat status;
    if (pl_read_at(descriptor, &header, sizeof header, 0) < sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || fstat(descriptor, &status) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
        return "is not an x86-64 program, and Parlens measures no others";
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return "is setuid or setgid, so the system will not load the recorder into it; run a plain "
               "copy";
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment = {0};
        pl_read_at(descriptor, &segment, sizeof segment,
                   header.e_phoff + (uint64_t)i * header.e_phentsize);
        if (segment.p_type == PT_INTERP)
            return NULL;
    }
    return "is statically linked, so the recorder cannot be loaded into it; link it without "
           "-static";
}

char *pl_recorder_file(const char *name)
{
    PL_AUTO_FREE char *directory = pl_beside_executable("../lib/parlens");
    return pl_format("%s/%s", directory, name);
}
