/* Tells UTF-8 from Latin-1. */
#include "io/unicode.h"

#include <string.h>

#include "common/utf8.h"

static bool is_utf8(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && utf8_length(text + at) > 0) at += (size_t)utf8_length(text + at);
    return at == length;
}

size_t utf8_or_latin1(const char *text, size_t length, char *out) {
    if (is_utf8(text, length)) {
        memcpy(out, text, length);
        return length;
    }
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char code = (unsigned char)text[i];
        if (code >= 0x80) out[used++] = (char)(0xC0 | code >> 6);
        out[used++] = (char)(code >= 0x80 ? code & 0xBF : code);
    }
    return used;
}
