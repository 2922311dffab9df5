#include "base/text.h"

#include <ctype.h>

bool pl_span_matches(const char *text, size_t length, const char *patterns)
{
    while (*patterns) {
        size_t size = strcspn(patterns, " ");
        bool prefix = size && patterns[size - 1] == '*';
        size_t fixed = size - prefix;
        if ((prefix ? length >= fixed : length == fixed) && strncmp(text, patterns, fixed) == 0)
            return true;
        patterns += size + (patterns[size] == ' ');
    }
    return false;
}

unsigned pl_edit_distance(const char *a, const char *b)
{
    enum {
        LONGEST = 255
    };
    size_t rows = strnlen(a, LONGEST);
    size_t columns = strnlen(b, LONGEST);
    unsigned costs[LONGEST + 1];
    for (unsigned j = 0; j <= LONGEST; j++)
        costs[j] = j;
    for (size_t i = 0; i < rows; i++) {
        unsigned diagonal = costs[0]++;
        for (size_t j = 0; j < columns; j++) {
            unsigned replaced = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j]));
            diagonal = costs[j + 1];
            unsigned added = PL_MIN(costs[j], diagonal) + 1;
            costs[j + 1] = PL_MIN(replaced, added);
        }
    }
    return costs[columns];
}
