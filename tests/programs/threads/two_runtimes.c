/* A library that uses libomp's locks, and a program on libgomp that calls it. */
#include <omp.h>

void use_locks(void);

#ifdef LIBRARY
void use_locks(void)
{
    static omp_lock_t locks[2];
    for (int i = 0; i < 2; i++) {
        omp_init_lock(&locks[i]);
        omp_set_lock(&locks[i]);
        omp_unset_lock(&locks[i]);
    }
}
#else
int main(void)
{
#pragma omp parallel
#pragma omp single
    use_locks();
    return 0;
}
#endif
