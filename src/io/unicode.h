/* The little of UTF-8 that names and messages need. */
#pragma once

#include <stddef.h>

/* Copies the start of a C string if it is UTF-8, else converts it from Latin-1. Returns the new
 * length. `out` has room for twice `length`, and is not terminated. */
size_t utf8_or_latin1(const char *text, size_t length, char *out);
