/* Decodes a source one window at a time, and cuts it into cells. */
#include "io/text.h"

#include <string.h>

#include "io/error.h"
#include "io/unicode.h"

enum {
    RAW_BYTES = TEXT_WINDOW_BYTES / 4, /* read at a time; decodes to less than twice as much */
    HIGH_SURROGATE = 0xD800,
    LOW_SURROGATE = 0xDC00,
    SURROGATE_MASK = 0xFC00,
    REPLACEMENT_CHARACTER = 0xFFFD
};

static void put_byte(text *in, char byte) {
    bool completes_crlf = in->after_return && byte == '\n';
    in->after_return = byte == '\r';
    if (completes_crlf) return;
    *in->end++ = (char)(byte == '\r' ? '\n' : byte == '\0' ? TEXT_NUL : byte);
}

static void put_character(text *in, uint32_t code_point) {
    char bytes[UTF8_MAX_BYTES];
    size_t length = utf8_encode(code_point, bytes);
    for (size_t i = 0; i < length; i++) put_byte(in, bytes[i]);
}

static void put_utf16(text *in, uint32_t unit) {
    uint32_t high = in->high_surrogate;
    uint32_t kind = unit & SURROGATE_MASK;
    in->high_surrogate = kind == HIGH_SURROGATE ? unit : 0;
    if (high && kind == LOW_SURROGATE) {
        put_character(in, 0x10000 + ((high - HIGH_SURROGATE) << 10) + (unit - LOW_SURROGATE));
        return;
    }
    if (high) put_character(in, REPLACEMENT_CHARACTER);
    if (kind == HIGH_SURROGATE) return;
    put_character(in, kind == LOW_SURROGATE ? REPLACEMENT_CHARACTER : unit);
}

static void decode_more(text *in) {
    unsigned char raw[RAW_BYTES];
    size_t count = source_read(in->file, raw, sizeof raw);
    in->drained = count < sizeof raw;
    if (in->encoding == TEXT_BYTES) {
        for (size_t i = 0; i < count; i++) put_byte(in, (char)raw[i]);
        return;
    }
    size_t high = in->encoding == TEXT_UTF16_LITTLE;
    for (size_t i = 0; i + 1 < count; i += 2) {
        put_utf16(in, (uint32_t)raw[i + high] << 8 | raw[i + 1 - high]);
    }
    /* Half a character shows that the file was cut off, so it must not vanish. */
    if (in->drained && (count % 2 || in->high_surrogate)) put_character(in, REPLACEMENT_CHARACTER);
}

static void refill(text *in) {
    size_t kept = (size_t)(in->end - in->next);
    in->next = memmove(in->window, in->next, kept);
    in->end = in->next + kept;
    while (!in->drained && in->end - in->window <= TEXT_WINDOW_BYTES / 2) decode_more(in);
    *in->end = '\0';
}

/* Without a byte-order mark, UTF-16 shows by the zero bytes of its first two characters. */
static text_encoding encoding_of(const source *file) {
    const unsigned char *head = file->head;
    if (source_starts_with(file, "\xFF\xFE")) return TEXT_UTF16_LITTLE;
    if (source_starts_with(file, "\xFE\xFF")) return TEXT_UTF16_BIG;
    if (file->head_bytes < 4) return TEXT_BYTES;
    if (head[0] && !head[1] && head[2] && !head[3]) return TEXT_UTF16_LITTLE;
    if (!head[0] && head[1] && !head[2] && head[3]) return TEXT_UTF16_BIG;
    return TEXT_BYTES;
}

void text_open(text *in, source *file) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    *in = (text){.file = file, .encoding = encoding_of(file), .line = 1};
    in->next = in->end = in->window;
    refill(in);
    size_t mark_bytes = strlen(byte_order_mark);
    while (strncmp(in->next, byte_order_mark, mark_bytes) == 0) in->next += mark_bytes;
}

const char *text_ahead(text *in) {
    if (in->end - in->next < TEXT_LOOKAHEAD_BYTES && !in->drained) refill(in);
    return in->next;
}

static inline int peek(text *in) {
    if (in->next == in->end && !*text_ahead(in)) return TEXT_END;
    return (unsigned char)*in->next;
}

static inline int take(text *in) {
    int character = peek(in);
    if (character != TEXT_END) in->next++;
    if (character == '\n') in->line++;
    return character;
}

static bool ends_line(int character) { return character == '\n' || character == TEXT_END; }
static bool is_blank(int character) { return character == ' ' || character == '\t'; }

void text_skip_line(text *in) {
    while (!ends_line(take(in))) continue;
}

static void skip_padding(text *in, char separator) {
    while (peek(in) == ' ' || (peek(in) == '\t' && separator != '\t')) take(in);
}

static inline bool append(text *in, cell *to, int character) {
    if (to->length < CELL_MAX_BYTES) {
        to->text[to->length++] = (char)character;
        return true;
    }
    return fail_at(in->file->error, in->file->name, to->line, to->column,
                   "the cell is longer than %d bytes%s", CELL_MAX_BYTES,
                   to->quoted ? "; is its closing quote missing?" : "");
}

static bool read_quoted(text *in, cell *out) {
    for (take(in);;) {
        int character = take(in);
        if (character == TEXT_END) {
            return fail_at(in->file->error, in->file->name, out->line, out->column,
                           "the quote is never closed");
        }
        if (character == '"' && peek(in) != '"') return true;
        if (character == '"') take(in);
        if (!append(in, out, character)) return false;
    }
}

static inline bool ends_cell(int character, char separator) {
    return ends_line(character) || character == separator ||
           (separator == ' ' && character == '\t');
}

static void trim(cell *out) {
    while (out->length > 0 && is_blank(out->text[out->length - 1])) out->length--;
    out->text[out->length] = '\0';
    if (!is_blank(out->text[0])) return;
    size_t leading = strspn(out->text, " \t");
    out->length -= leading;
    memmove(out->text, out->text + leading, out->length + 1);
}

bool text_read_cell(text *in, char separator, cell *out) {
    skip_padding(in, separator);
    out->length = 0;
    out->line = in->line;
    out->column++;
    out->quoted = peek(in) == '"';
    out->goes_past_quote = false;
    if (out->quoted) {
        if (!read_quoted(in, out)) return false;
        if (separator != ' ') skip_padding(in, separator);
        out->goes_past_quote = !ends_cell(peek(in), separator);
        /* Keeping the quote of "1"2 stops it from reading as twelve. */
        if (out->goes_past_quote && !append(in, out, '"')) return false;
    }
    while (!ends_cell(peek(in), separator)) {
        if (!append(in, out, *in->next++)) return false;
    }
    trim(out);

    skip_padding(in, separator);
    out->ends_line = ends_line(peek(in));
    if (out->ends_line || separator != ' ') take(in);
    return true;
}
