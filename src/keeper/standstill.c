#include "keeper/standstill.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "format/manifest.h"

void pl_watch_for_standstill(struct pl_standstill_watch *watch, const struct pl_state *state,
                             const char *stem)
{
    bool is_news = false;
    PL_EXTEND(watch->threads, state->threads.count);
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct pl_decoder_position *at = &state->threads.at[i].decoder.at;
        struct pl_stay *stand = &watch->threads.at[i];
        if (!at->open_site || at->time != stand->since)
            *stand = (struct pl_stay){at->time};
        else
            is_news |= !stand->pulses++;
    }
    if (!is_news)
        return;
    PL_AUTO_FREE char *path =
        pl_format("%.*s../" PL_STANDSTILL_FILE, (int)(pl_base_name(stem) - stem), stem);
    /* It exists only while `parlens run` watches. */
    utimensat(AT_FDCWD, path, NULL, 0);
}
