// Loops with known verdicts, which their marks give.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <vector>

namespace
{

template <int lag> void smooth(std::vector<long> &values)
{
    for (size_t i = 2; i < values.size(); i++) // @serial flow 2
        values[i] = values[i - lag] + 1;
}

size_t limit()
{
    return 400;
}

void check(long value)
{
    if (value > 400)
        throw std::range_error("large");
}

} // namespace

int main()
{
    std::vector<long> a(500);
    std::vector<long> kept;
    std::map<long, long> counts;
    kept.reserve(a.size());
    long sum = 0;
    long most = 0;
    for (size_t i = 0; i < a.size(); i++) // @parallel
        a[i] = static_cast<long>(i * 37 % 101);
    for (size_t i = 0; i < limit(); i++) // @parallel
        a[i]++;
    for (long &value : a) // @parallel
        value *= 3;
    for (const long value : a) // @reduction +:sum
        sum += value;
    for (size_t i = 0; i < a.size(); i++) // @reduction max:most
        most = std::max(most, a[i] + static_cast<long>(i));
    for (size_t i = 0; i < a.size(); i++) { // @parallel
        const std::vector<long> own(4, a[i]);
        a[i] = own[1] + own[3];
    }
    for (const long value : a) // @serial
        kept.push_back(value);
    for (const long value : a) // @serial
        counts[value % 7]++;
    smooth<0>(a);
    smooth<2>(a);
    try {
        for (size_t i = 0; i < kept.size(); i++) { // @serial
            check(kept[i]);
            kept[i] = 0;
        }
    } catch (const std::range_error &) {
        sum++;
    }
    std::printf("%ld %ld %ld %ld %ld\n", sum, most, a.back(), kept.back(), counts[3]);
    return 0;
}
