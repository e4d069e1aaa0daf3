/* Numbers as text, the same under every locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `size_text(n).text` can be an argument of printf. */
typedef struct short_text {
    char text[32];
} short_text;

short_text size_text(uint64_t bytes); /* "1.5 GiB" */
short_text time_text(double seconds); /* "12.3 ms" */

/* Each reads the whole of `text` or returns false. A decimal is digits with at most one point. */
bool parse_count(const char *text, uint64_t *out);
bool parse_decimal(const char *text, double *out);
bool parse_size(const char *text, uint64_t *out);

/* ASCII letters compare without their case. */
bool same_word(const char *a, const char *b);
bool starts_with_word(const char *text, const char *prefix);

/* How many single-letter edits turn one name into the other, ignoring case. */
int edit_distance(const char *a, const char *b);

/* A hash that is the same in every release, since files hold it. */
#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash(uint64_t hash, const char *text);
