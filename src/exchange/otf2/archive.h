/* OTF2, through its reference library. */
#pragma once

#include "exchange/draft.h"
#include "exchange/export.h"

/* NULL, or what to do to get it built. The other functions then only say so. */
const char *pl_otf2_lack(void);

/* The anchor file is DIRECTORY/traces.otf2. */
struct pl_error *pl_write_otf2(const struct pl_export *export, const char *directory);
struct pl_error *pl_read_otf2(const char *anchor, struct pl_draft *draft);

/* With this, an archive that Parlens wrote is read by its standard events alone. For tests. */
extern bool pl_ignores_own_attributes;
