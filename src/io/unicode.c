/* Encodes UTF-8, and tells it from Latin-1. */
#include "io/unicode.h"

#include <string.h>

size_t utf8_encode(uint32_t code_point, char *out) {
    static const unsigned char lead[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    out[0] = (char)(lead[length] | code_point);
    return length;
}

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
    for (size_t i = 0; i < length; i++) used += utf8_encode((unsigned char)text[i], out + used);
    return used;
}
