/* Functions for the queries of reports and of the viewer:
 *   selected(rank)      whether `ranks` has it, or is empty
 *   rank_list(rank)     an aggregate, such as "0-3,8"
 *   place(file, line)   "halo.c:57", or NULL
 *   root(x)             the square root, or 0 for x below 0 */
#pragma once

#include <sqlite3.h>

#include "base/ranges.h"

/* `ranks` must outlast the queries, and may change between them. */
void pl_add_functions(sqlite3 *database, pl_ranges *ranks);
