/* The facts about a process that end up in the environment table. */
#pragma once

void pl_describe_process(void);

/* Records the CPUs that the calling thread may run on. Runtimes may bind after the start. */
void pl_describe_binding(void);
