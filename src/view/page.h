/* The page, with its styles and its script. It shows the data that is appended to it, or else asks
 * the server that it came from. */
#pragma once

#include "base/cursor.h"

struct pl_span pl_viewer_page(void);
