/* Finding the functions that adapters stand in for. These ask the dynamic loader, and may change
 * errno. */
#pragma once

/* NULL if it is missing, or is this library's own. */
void *pl_foreign_symbol(void *handle, const char *name);

/* A handle through which the symbol is found, or NULL. Python loads libraries late and locally,
 * where RTLD_NEXT does not look. The handle must stay open while its functions are in use. */
void *pl_find_provider(const char *name);

/* Closes a handle that RTLD_NOLOAD gave, which unloads nothing. */
void pl_close_unchanged(void *handle);

/* Stands for a function that the program lacks, and can reach only by a weak symbol or dlsym. */
long pl_absent_function(void);
