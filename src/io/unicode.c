/* Tells UTF-8 from Latin-1. */
#include "io/unicode.h"

#include <string.h>

static bool is_utf8(const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        unsigned char lead = (unsigned char)text[at++];
        if (lead < 0x80) continue;
        if (lead < 0xC2 || lead > 0xF4) return false;
        for (int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3; more > 0; more--) {
            if (at == length || !utf8_is_continuation(text[at++])) return false;
        }
    }
    return true;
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
