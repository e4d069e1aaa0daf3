/* Numbers as text. Readers and writers run between c_locale_enter and c_locale_leave. */
#pragma once

#include <locale.h>

#include "io/io.h"

/* Puts the calling thread, and no other, in the "C" locale. Returns what to give to leave. */
locale_t c_locale_enter(void);
void c_locale_leave(locale_t previous);

typedef enum number_kind {
    NUMBER_NONE,
    NUMBER_DECIMAL,  /* such as -12, .5, 1e-3 or 0.25D+01 */
    NUMBER_NAMED,    /* nan, inf or infinity */
    NUMBER_TOO_LARGE /* a decimal beyond the largest double */
} number_kind;

/* Reads the whole of `text`, rounded correctly. The text is the same afterwards. */
number_kind number_parse(char *text, double *out);

/* Why text of this kind is refused, as words to follow it; NULL if it is a number. */
const char *number_objection(number_kind kind);

/* Reads the digits at the start of `text`, and returns what follows them: NULL if there are none
 * or they overflow. */
const char *count_parse(const char *text, int64_t *out);

enum { NUMBER_TEXT_BYTES = 32 };

/* Writes enough digits to give the same value of type `dtype` when read, and few if few will do. */
void number_format(double value, berth_dtype dtype, char out[NUMBER_TEXT_BYTES]);

static inline bool is_digit(char character) { return character >= '0' && character <= '9'; }
