/* The parts of the tables that the page takes whole. Each adds members to an open JSON object. */
#pragma once

#include "view/scope.h"

/* What the first screen and the problems need. Its size is bounded. */
struct pl_error *pl_put_facts(struct pl_scope *scope, pl_buffer *out);

/* The call tree, and the tree of routines and loops. */
struct pl_error *pl_put_trees(struct pl_scope *scope, pl_buffer *out);
