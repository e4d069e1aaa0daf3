#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"

static const char DIGITS[] = "0123456789";

static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

static short_text with_tenths(double value, const char *unit) {
    short_text out;
    uint64_t tenths = (uint64_t)fmin(fmax(10 * value + 0.5, 0), 1e18);
    snprintf(out.text, sizeof out.text, "%" PRIu64 ".%d %s", tenths / 10, (int)(tenths % 10), unit);
    return out;
}

short_text size_text(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < KIB) {
        short_text out;
        snprintf(out.text, sizeof out.text, "%d bytes", (int)bytes);
        return out;
    }
    int unit = 0;
    double value = (double)bytes / 1024;
    for (; value >= 1024; unit++) value /= 1024;
    return with_tenths(value, units[unit]);
}

short_text time_text(double seconds) {
    if (seconds < 1e-3) return with_tenths(1e6 * seconds, "us");
    return seconds < 1 ? with_tenths(1e3 * seconds, "ms") : with_tenths(seconds, "s");
}

bool parse_count(const char *text, uint64_t *out) {
    if (!*text || text[strspn(text, DIGITS)]) return false;
    for (*out = 0; *text; text++) *out = size_add(size_mul(*out, 10), (uint64_t)(*text - '0'));
    return *out != UINT64_MAX;
}

/* Reads a decimal as digits / divisor, which keeps it exact. Returns what follows it, or NULL. */
static const char *scan_decimal(const char *text, long double *digits, long double *divisor) {
    const char *point = text + strspn(text, DIGITS);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    if (end - text == (*point == '.')) return NULL;
    *digits = 0;
    *divisor = 1;
    for (; text < end; text++) {
        if (text != point) *digits = 10 * *digits + (*text - '0');
        if (text > point) *divisor *= 10;
    }
    return end;
}

bool parse_decimal(const char *text, double *out) {
    long double digits, divisor;
    const char *rest = scan_decimal(text, &digits, &divisor);
    if (!rest || *rest) return false;
    *out = (double)digits / (double)divisor;
    return true;
}

bool parse_size(const char *text, uint64_t *out) {
    static const char prefixes[] = "kmgtp";
    long double digits, divisor;
    const char *unit = scan_decimal(text, &digits, &divisor);
    if (!unit) return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, lower(*unit)) : NULL;
    if (prefix) {
        digits = ldexpl(digits, 10 * (int)(prefix - prefixes + 1));
        unit += same_word(unit + 1, "ib") ? 2 : 1;
    } else if (fmodl(digits, divisor) != 0) {
        return false;
    }
    if ((*unit && !same_word(unit, "b")) || !(digits / divisor < 0x1p63L)) return false;
    *out = (uint64_t)(digits / divisor);
    return true;
}

bool starts_with_word(const char *text, const char *prefix) {
    while (*prefix && lower(*text) == lower(*prefix)) text++, prefix++;
    return !*prefix;
}

bool same_word(const char *a, const char *b) {
    return strlen(a) == strlen(b) && starts_with_word(a, b);
}

int edit_distance(const char *a, const char *b) {
    enum { LONGEST = 63 };
    int64_t row[LONGEST + 1], length = (int64_t)strnlen(b, LONGEST);
    for (int64_t j = 0; j <= LONGEST; j++) row[j] = j;
    for (; *a; a++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 1; j <= length; j++) {
            int64_t replaced = diagonal + (lower(*a) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = min_i64(replaced, min_i64(row[j], row[j - 1]) + 1);
        }
    }
    return (int)row[length];
}

uint64_t text_hash(uint64_t hash, const char *text) { /* FNV-1a */
    for (; *text; text++) hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}
