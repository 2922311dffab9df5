/* What whatif says of the fixture's run. Times are microseconds. */
#pragma once

#include "support/fixture.h"

/* Zeroed, it changes nothing. */
struct changes {
    const char *halve, *zero, *balance;
    bool ideal_network;
    double latency, time_per_kilobyte; /* of 1000 bytes */
    bool raw;
};

struct pl_error *try_to_predict(struct changes changes, double *out);
double prediction_for(struct changes changes);

#define predict(...) prediction_for((struct changes){__VA_ARGS__})

/* The reasons not to trust a prediction, one a line. Valid until the next call. */
const char *doubts(void);
