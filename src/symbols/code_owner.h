#pragma once

/* Whose code a file holds. Time in the last two is also shown against the user's function. */
enum pl_code_owner {
    PL_CODE_USER,
    PL_CODE_SYSTEM,
    PL_CODE_RUNTIME
};

enum pl_code_owner pl_code_owner_of(const char *path);
