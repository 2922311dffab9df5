// Loops whose jumps have other lines than their heads. Each function runs for a time of its own.
#include <ctime>
#include <vector>

namespace
{

const int SIDE = 400;
double from[SIDE][SIDE], to[SIDE][SIDE];
volatile double sink;
volatile int side = SIDE;

__attribute__((noinline)) void with_size()
{
    std::vector<double> values(side * 100UL, 1.5);
    double sum = 0;
    for (size_t i = 0; i < values.size(); i++) // @sized
        sum += 1 / values.at(i);
    sink = sum;
}

__attribute__((noinline)) void with_do()
{
    double value = sink;
    int left = side * 100;
    do { // @do
        value = value * 0.5 + 1;
    } while (--left);
    sink = value;
}

__attribute__((noinline)) void with_chunks()
{
    int count = side;
#pragma omp parallel for schedule(dynamic, 100)
    for (int i = 0; i < count; i++) {   // @rows
        for (int j = 0; j < count; j++) // @columns
            to[i][j] = 1 / (from[i][j] + 1);
    }
}

__attribute__((noinline)) void with_region()
{
    int count = side;
#pragma omp parallel
    {
        for (int step = 0; step < count / 100; step++) { // @steps
#pragma omp for
            for (int i = 0; i < count; i++)     // @shared
                for (int j = 0; j < count; j++) // @inner
                    to[i][j] = from[i][j] / (to[i][j] + 3);
        }
    }
}

void repeat(void (*function)())
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) // @repeat
        function();
}

} // namespace

int main()
{
    repeat(with_size);
    repeat(with_do);
    repeat(with_chunks);
    repeat(with_region);
    return 0;
}
