/* A library that is no OpenSHMEM but has some of its names; or without LIBRARY, its user. */
long shmem_init(long a, long b, long c);
long shmem_malloc(long a, long b, long c);
long shmem_free(long a, long b, long c);
long shmem_sync(long a, long b, long c);

#ifdef LIBRARY
#define DEFINE(name)                  \
    long name(long a, long b, long c) \
    {                                 \
        return a + 2 * b + 4 * c;     \
    }
DEFINE(shmem_init)
DEFINE(shmem_malloc)
DEFINE(shmem_free)
DEFINE(shmem_sync)
#else
int main(void)
{
    const long big = 1L << 40;
    return (shmem_init(big, big, big) != 7 * big) + 2 * (shmem_malloc(big, big, big) != 7 * big) +
           4 * (shmem_free(big, big, big) != 7 * big) + 8 * (shmem_sync(big, big, big) != 7 * big);
}
#endif
