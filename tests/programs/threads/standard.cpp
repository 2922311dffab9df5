/* The C++ library's threads, with an allocator that takes a lock. */
#include <condition_variable>
#include <mutex>
#include <thread>

#include "../faults/common.h"

/* NOLINTBEGIN(*-reserved-identifier): glibc's names */
extern "C" void *__libc_malloc(size_t size);
extern "C" void *__libc_calloc(size_t count, size_t size);
extern "C" void __libc_free(void *memory);
/* NOLINTEND(*-reserved-identifier) */

static std::mutex heap;

extern "C" void *malloc(size_t size) noexcept
{
    const std::lock_guard<std::mutex> guard(heap);
    return __libc_malloc(size);
}

extern "C" void *calloc(size_t count, size_t size) noexcept
{
    const std::lock_guard<std::mutex> guard(heap);
    return __libc_calloc(count, size);
}

extern "C" void free(void *memory) noexcept
{
    const std::lock_guard<std::mutex> guard(heap);
    __libc_free(memory);
}

static std::mutex mutex;
static std::condition_variable changed;
static int stage;

NAMED static void consume()
{
    std::unique_lock<std::mutex> lock(mutex);
    stage = 1;
    changed.notify_one();
    const double start = seconds_on(CLOCK_MONOTONIC);
    changed.wait(lock, [] { return stage == 2; }); /* @wait */
    printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
}

NAMED static void produce()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::lock_guard<std::mutex> guard(mutex);
    stage = 2;
    changed.notify_one();
}

int main()
{
    std::thread consumer(consume);
    {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait_for(lock, std::chrono::seconds(60), [] { return stage == 1; });
    }
    produce();
    consumer.join();
}
