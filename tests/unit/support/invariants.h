/* What must hold of the tables of any sound run. */
#pragma once

#include "support/prediction.h"

/* An unchanged replay, the critical path and the account give the run's length; causes give waits.
 */
void assert_times_add_up(void);
