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

size_t pl_utf8_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t length = bytes[0] < 0x80   ? 1
                    : bytes[0] < 0xc2 ? 0
                    : bytes[0] < 0xe0 ? 2
                    : bytes[0] < 0xf0 ? 3
                    : bytes[0] < 0xf5 ? 4
                                      : 0;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    /* Overlong forms, surrogates, and what lies beyond Unicode. */
    bool excluded =
        length > 2 &&
        ((bytes[0] == 0xe0 && bytes[1] < 0xa0) || (bytes[0] == 0xed && bytes[1] > 0x9f) ||
         (bytes[0] == 0xf0 && bytes[1] < 0x90) || (bytes[0] == 0xf4 && bytes[1] > 0x8f));
    return excluded ? 0 : length;
}
