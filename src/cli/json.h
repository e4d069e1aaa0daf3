/* A JSON writer. Its output is valid whatever the strings hold and whatever the locale is.
 *
 * `key` names a member of an object; pass NULL inside an array and for the outermost value.
 * A failed write shows in ferror() of the stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json_writer {
    FILE *stream;
    int depth;
    bool has_items; /* whether the innermost open object or array has one yet */
} json_writer;

json_writer json_start(FILE *stream);

/* Closing the outermost object or array ends the line. */
void json_begin_object(json_writer *json, const char *key);
void json_end_object(json_writer *json);
void json_begin_array(json_writer *json, const char *key);
void json_end_array(json_writer *json);

/* NULL becomes null. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_string(json_writer *json, const char *key, const char *text);

/* With enough digits to read back exactly. JSON has no NaN or infinity, so those become null. */
void json_double(json_writer *json, const char *key, double value);

void json_int(json_writer *json, const char *key, int64_t value);
void json_uint(json_writer *json, const char *key, uint64_t value);
void json_bool(json_writer *json, const char *key, bool value);
