#include "exchange/chrome/json_reader.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

enum {
    BYTES_IN_READ = 256 << 10,
    LONGEST_NUMBER = 400,
    REPLACEMENT = 0xfffd
};

void pl_json_fail(struct pl_json *json, const char *format, ...)
{
    if (pl_json_has_stopped(json))
        return;
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *cause = pl_format_list(format, arguments);
    va_end(arguments);
    uint64_t offset = json->read - (uint64_t)(json->end - json->next);
    json->error = pl_errorf("%s:%" PRIu64 ":%" PRIu64 ": %s", json->path, json->line,
                            offset - json->line_start + 1, cause);
    json->next = json->end;
}

/* Gzipped data that is cut short ends like a plain file. */
static bool refill(struct pl_json *json)
{
    if (pl_json_has_stopped(json))
        return false;
    int size = gzread(json->file, json->bytes, BYTES_IN_READ);
    if (size < 0) {
        int number;
        gzerror(json->file, &number);
        pl_json_fail(json, "%s",
                     number == Z_ERRNO ? strerror(errno) : "the gzipped data is damaged");
        return false;
    }
    json->next = json->bytes;
    json->end = json->bytes + size;
    json->read += (uint64_t)size;
    return size;
}

PL_HOT int look(struct pl_json *json)
{
    return PL_LIKELY(json->next < json->end) || refill(json) ? *json->next : PL_JSON_END;
}

struct pl_error *pl_json_open(const char *path, struct pl_json *out)
{
    gzFile file = gzopen(path, "re");
    if (!file)
        return pl_system_errorf("cannot read %s", path);
    *out = (struct pl_json){path, file, pl_alloc(BYTES_IN_READ, 1), .line = 1};
    out->next = out->end = out->bytes;
    if (refill(out) && out->end - out->next >= 3 && !memcmp(out->next, "\xef\xbb\xbf", 3)) {
        out->next += 3;
        out->line_start = 3;
    } else if (look(out) >= 0xfe) {
        pl_json_fail(out, "this is UTF-16; save it as UTF-8");
    }
    return NULL;
}

void pl_json_close(struct pl_json *json)
{
    if (json->file)
        gzclose(json->file);
    free(json->bytes);
    pl_buffer_deinit(&json->text);
    pl_error_destroy(json->error);
}

int pl_json_peek(struct pl_json *json)
{
    for (int next;; json->next++) {
        if ((next = look(json)) == '\n') {
            json->line++;
            json->line_start = json->read - (uint64_t)(json->end - json->next) + 1;
        } else if (next != ' ' && next != '\t' && next != '\r') {
            return next;
        }
    }
}

static void refuse(struct pl_json *json, const char *wanted)
{
    int found = look(json);
    if (found == PL_JSON_END)
        json->is_cut_short |= !json->error;
    else if (isgraph(found))
        pl_json_fail(json, "expected %s, but found '%c'", wanted, found);
    else
        pl_json_fail(json, "expected %s, but found the byte 0x%02x", wanted, (unsigned)found);
}

void pl_json_enter(struct pl_json *json)
{
    if (++json->depth > PL_DEEPEST_JSON)
        pl_json_fail(json, "arrays and objects are nested more than %d deep", PL_DEEPEST_JSON);
    else if (pl_json_peek(json) != PL_JSON_END)
        json->next++;
    json->is_first = true;
}

static bool has_more(struct pl_json *json, int closing)
{
    int next = pl_json_peek(json);
    if (!json->is_first && next == ',') {
        json->next++;
        next = pl_json_peek(json);
    } else if (!json->is_first && next != closing) {
        refuse(json, closing == ']' ? "',' or ']'" : "',' or '}'");
    }
    json->is_first = false;
    if (next == PL_JSON_END)
        refuse(json, "more");
    if (next != closing)
        return !pl_json_has_stopped(json);
    json->next++;
    json->depth--;
    return false;
}

bool pl_json_has_item(struct pl_json *json)
{
    return has_more(json, ']');
}

/* Neither a zero nor half of a pair can stand in a name. */
static void put_character(pl_buffer *out, uint32_t code)
{
    code = !code || (code >= 0xd800 && code < 0xe000) ? REPLACEMENT : code;
    int further = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    PL_PUSH(*out, (uint8_t)(further ? 0xff80U >> further | code >> 6 * further : code));
    while (further--)
        PL_PUSH(*out, (uint8_t)(0x80 | (code >> 6 * further & 0x3f)));
}

/* After the backslash. */
static uint32_t read_escape(struct pl_json *json)
{
    static const char letters[] = "\"\\/bfnrtu";
    int letter = look(json);
    const char *found = letter > 0 ? strchr(letters, letter) : NULL;
    if (!found) {
        refuse(json, "an escape such as \\n");
        return 0;
    }
    json->next++;
    uint32_t code = (uint8_t) "\"\\/\b\f\n\r\t"[found - letters];
    for (int i = 0; letter == 'u' && i < 4; i++, json->next++) {
        int digit = look(json);
        if (digit < 0 || !isxdigit(digit)) {
            refuse(json, "a hexadecimal digit");
            return 0;
        }
        code = code << 4 | (uint32_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return code;
}

static void read_string(struct pl_json *json)
{
    pl_buffer *text = &json->text;
    uint32_t high = 0; /* the first half of a pair */
    json->next++;
    for (int next; (next = look(json)) != '"' || high;) {
        if (next == PL_JSON_END || next == '\n' || !next) {
            refuse(json, "the '\"' that ends a string");
            return;
        }
        bool is_escaped = next == '\\';
        json->next += is_escaped;
        uint32_t code = is_escaped ? read_escape(json) : 0;
        bool completes = high && code >> 10 == 0xdc00 >> 10;
        if (high)
            put_character(text, completes ? 0x10000 + ((high & 0x3ff) << 10 | (code & 0x3ff)) : 0);
        high = code >> 10 == 0xd800 >> 10 ? code : 0;
        if (is_escaped && !high && !completes)
            put_character(text, code);
        const uint8_t *start = json->next;
        while (!high && json->next < json->end && *json->next != '"' && *json->next != '\\' &&
               *json->next != '\n' && *json->next)
            json->next++;
        pl_buffer_add(text, start, (size_t)(json->next - start));
        if (text->count > PL_LONGEST_JSON_TEXT)
            pl_json_fail(json, "a string is longer than %d MiB", PL_LONGEST_JSON_TEXT >> 20);
    }
    json->next++;
}

/* Python writes the last three. */
static void read_word(struct pl_json *json)
{
    pl_buffer *text = &json->text;
    for (int next; (next = look(json)) > 0 && (isalnum(next) || strchr("+-.", next)) &&
                   text->count < LONGEST_NUMBER;
         json->next++)
        PL_PUSH(*text, (uint8_t)next);
    const char *word = pl_buffer_text(text);
    if (!text->count || look(json) == PL_JSON_END)
        refuse(json, "a value");
    else if (word[strspn(word, "0123456789+-.eE")] &&
             !pl_matches(word, "true false null NaN Infinity -Infinity"))
        pl_json_fail(json, "'%.40s' is no value; a string needs quotes", word);
}

const char *pl_json_next_member(struct pl_json *json)
{
    json->text.count = 0;
    if (!has_more(json, '}'))
        return NULL;
    if (look(json) == '"')
        read_string(json);
    else
        refuse(json, "a name in quotes");
    if (pl_json_peek(json) == ':')
        json->next++;
    else
        refuse(json, "':'");
    return pl_json_has_stopped(json) ? NULL : pl_buffer_text(&json->text);
}

const char *pl_json_scalar(struct pl_json *json)
{
    int first = pl_json_peek(json);
    json->text.count = 0;
    if (first == '[' || first == '{') {
        pl_json_enter(json);
        while (first == '[' ? pl_json_has_item(json) : pl_json_next_member(json) != NULL)
            pl_json_scalar(json);
        return NULL;
    }
    if (first == '"')
        read_string(json);
    else
        read_word(json);
    return pl_json_has_stopped(json) ? NULL : pl_buffer_text(&json->text);
}
