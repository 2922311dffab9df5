/* As a library, allocates in a handler of fork. As a program, forks while a thread allocates. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void allocate(void)
{
    void *volatile block = malloc(100);
    free(block);
}

#ifdef LIBRARY

static void in_child(void)
{
    alarm(20);
    allocate();
}

__attribute__((constructor)) static void set_up(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

#else

static void *churn(void *unused)
{
    for (;;)
        allocate();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, churn, NULL);
    int status = 0;
    for (int i = 0; i < 40 && !status; i++) {
        if (fork() == 0)
            _exit(0);
        wait(&status);
    }
    printf("%d\n", status);
    return 0;
}

#endif
