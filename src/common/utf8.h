/* What counts as UTF-8. It is all in this header so that the library and the programs, which see
 * none of the library's insides, can share it. mbrlen would answer for the host's locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool utf8_is_continuation(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

/* The bytes in the first character of a C string; 0 if it is cut off, overlong, a surrogate or
 * beyond Unicode. */
static inline int utf8_length(const char *text) {
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    unsigned char lead = (unsigned char)*text;
    if (lead < 0xC0 || lead > 0xF4) return lead < 0x80;
    int length = 2 + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t code = lead & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if (!utf8_is_continuation(text[i])) return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least_code[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}
