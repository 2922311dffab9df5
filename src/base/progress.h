/* How long work tells its caller how far it is. */
#pragma once

/* `share` runs from 0 to 1 within each stage. */
typedef void pl_progress(const char *stage, double share);
