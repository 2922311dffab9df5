#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void pl_close_descriptor(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}

size_t pl_read_at(int descriptor, void *out, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    return done;
}

bool pl_write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

struct pl_error *pl_read_file(const char *path, pl_buffer *out)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return pl_system_errorf("cannot open %s", path);
    for (;;) {
        PL_RESERVE(*out, out->count + BUFSIZ);
        ssize_t got = read(descriptor, out->at + out->count, out->capacity - out->count);
        if (got == 0)
            return NULL;
        if (got > 0)
            out->count += (size_t)got;
        else if (errno != EINTR)
            return pl_system_errorf("cannot read %s", path);
    }
}

struct pl_error *pl_read_typed_file(const char *path, char **out)
{
    static const char mark[] = "\xef\xbb\xbf";
    PL_AUTO_BUFFER bytes = {0};
    struct pl_error *error = pl_read_file(path, &bytes);
    if (error)
        return error;
    const char *text = pl_buffer_text(&bytes);
    if (strlen(text) < bytes.count)
        return pl_errorf("%s is UTF-16 or no text at all; save it as UTF-8", path);
    *out = pl_copy_text(text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0));
    return NULL;
}

char *pl_temporary_name(const char *path)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return pl_format("%s.%s-%d.new", path, host, (int)getpid());
}

struct pl_error *pl_replace_file(const char *path, const void *bytes, size_t size)
{
    PL_AUTO_FREE char *temporary = pl_temporary_name(path);
    int descriptor = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return pl_system_errorf("cannot write %s", path);
    bool written = pl_write_all(descriptor, bytes, size);
    /* A network file system may report a failed write only at close. */
    if (close(descriptor) == 0 && written && rename(temporary, path) == 0)
        return NULL;
    struct pl_error *error = pl_system_errorf("cannot write %s", path);
    unlink(temporary);
    return error;
}

static int by_text(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct pl_error *pl_list_directory(const char *path, pl_texts *out)
{
    DIR *directory = opendir(path);
    if (!directory)
        return pl_system_errorf("cannot open %s", path);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            PL_PUSH(*out, pl_copy_text(entry->d_name));
    closedir(directory);
    PL_SORT(*out, by_text);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

bool pl_remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0;
}

char *pl_beside_executable(const char *relative)
{
    char own[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    if (slash)
        *slash = '\0';
    char *joined = pl_format("%s/%s", own, relative);
    char *resolved = realpath(joined, NULL);
    if (!resolved)
        return joined;
    free(joined);
    return resolved;
}

const char *pl_scratch_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

int pl_open_scratch_file(void)
{
    PL_AUTO_FREE char *path = pl_format("%s/parlens-XXXXXX", pl_scratch_directory());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

void pl_remove_abandoned_drafts(const char *directory)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    PL_AUTO_FREE char *mark = pl_format(".%s-", host);
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    pl_error_destroy(pl_list_directory(directory, &names));
    PL_EACH (name, names) {
        char *ending = strstr(*name, mark);
        long process = ending ? strtol(ending + strlen(mark), &ending, 10) : 0;
        if (process <= 0 || strcmp(ending, ".new") != 0 || kill((pid_t)process, 0) == 0 ||
            errno != ESRCH)
            continue;
        PL_AUTO_FREE char *path = pl_format("%s/%s", directory, *name);
        unlink(path);
    }
}
