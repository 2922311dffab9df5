/* The route "steer": hands the Live page's questions to steer/page.lua. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* `parameters` are names and values in turn. Safe from any thread. */
struct pl_error *pl_serve_live_page(const char *run, const char *question,
                                    const pl_texts *parameters, pl_buffer *out);
