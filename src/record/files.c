#include "record/files.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "record/define.h"
#include "record/thread.h"

enum {
    MOST_FILES = 20000,
    PLACES = 1 << 15,
};

_Atomic uint32_t pl_known_files[PL_KNOWN_DESCRIPTORS];

static struct {
    struct pl_lock lock;
    size_t count;
    struct named_file {
        uint64_t hash;
        uint32_t number;
    } * places;
    _Atomic unsigned end_of_known;
    char name[PL_MAX_TEXT]; /* too large for the stack of a signal handler */
} files;

void pl_forget_descriptors(unsigned first, unsigned last)
{
    for (unsigned descriptor = first; descriptor <= last && descriptor < files.end_of_known;
         descriptor++)
        if (pl_known_files[descriptor])
            pl_known_files[descriptor] = 0;
}

void pl_files_forget(void)
{
    pl_forget_descriptors(0, UINT_MAX);
    pl_pages_put(files.places, PLACES * sizeof *files.places);
    files.places = NULL;
    files.count = 0;
    pl_unlock(&files.lock);
}

/* The lock must be held. */
static uint32_t number_of(const char *name)
{
    static const char others[] = "(other files)";
    if (!files.places && !(files.places = pl_pages_get(PLACES * sizeof *files.places)))
        return 0;
    uint64_t hash = pl_hash_text(0, name);
    size_t place = hash % PLACES;
    while (files.places[place].number && files.places[place].hash != hash)
        place = (place + 1) % PLACES;
    struct named_file *file = &files.places[place];
    if (file->number)
        return file->number;
    if (files.count >= MOST_FILES && name != others)
        return number_of(others);
    files.count++;
    *file = (struct named_file){hash, pl_new_object_number()};
    pl_define_object(&(struct pl_object_facts){file->number}, name);
    return file->number;
}

uint32_t pl_file_named(const char *name)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_lock(&files.lock);
    long length = strchr("/(", *name) ? 0 : syscall(SYS_getcwd, files.name, sizeof files.name);
    while (length > 0 && pl_starts_with(name, "./"))
        name += 2;
    if (length > 0 && (size_t)length + strlen(name) < sizeof files.name) {
        files.name[length - 1] = '/';
        memcpy(files.name + length, name, strlen(name) + 1);
        name = files.name;
    }
    uint32_t number = number_of(name);
    pl_unlock(&files.lock);
    return number;
}

/* The lock must be held. NULL for a file that holds no data of the program's. */
static const char *name_behind(int descriptor, bool is_unlinked)
{
    static const char deleted[] = " (deleted)";
    char link[40] = "/proc/thread-self/fd/";
    char *end = link + strlen(link);
    for (int rest = descriptor; rest >= 10; rest /= 10)
        end++;
    for (int rest = descriptor; *end = (char)('0' + rest % 10), rest >= 10; rest /= 10)
        end--;
    ssize_t length = readlink(link, files.name, sizeof files.name - 1);
    if (length <= 0)
        return "(unknown file)";
    files.name[length] = '\0';
    if (is_unlinked && pl_ends_with(files.name, deleted))
        files.name[(size_t)length - strlen(deleted)] = '\0';
    return pl_matches(files.name, "/proc/* /sys/* /memfd:*") ? NULL : files.name;
}

uint32_t pl_file_behind(int descriptor)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || pl_is_unmeasured_child())
        return 0;
    pl_lock(&files.lock);
    const char *name = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)
                           ? name_behind(descriptor, !status.st_nlink)
                           : NULL;
    uint32_t number = name ? number_of(name) : 0;
    if (descriptor < PL_KNOWN_DESCRIPTORS) {
        files.end_of_known = PL_MAX(files.end_of_known, (unsigned)descriptor + 1);
        pl_known_files[descriptor] = number + 1;
    }
    pl_unlock(&files.lock);
    return number;
}
