/* A file or a pipe being read, as bytes. */
#pragma once

#include "io/io.h"

/* Long enough for every signature that tells a format or an encoding. */
enum { SOURCE_HEAD_BYTES = 8 };

#define SIZE_UNKNOWN UINT64_MAX

typedef struct source {
    const char *name; /* for messages */
    io_error *error;
    int descriptor;
    int read_errno;        /* not 0 once a read has failed; to a parser the file ends there */
    uint64_t size_bytes;   /* SIZE_UNKNOWN unless it is a regular file */
    uint64_t memory_bytes; /* the largest matrix it may ask for */
    uint64_t position;
    unsigned char head[SOURCE_HEAD_BYTES];
    size_t head_bytes;
} source;

/* Opens `path`, or standard input for "-", and reads its head. */
bool source_open(source *file, const char *path, io_error *error);

/* Closes the file and gives the verdict on it. A failed read outranks whatever the parser made of
 * the bytes before it. Empties `result` on failure. */
bool source_close(source *file, bool parsed, io_matrix *result);

bool source_starts_with(const source *file, const char *signature);

/* Returns less than `bytes` only at the end of the file. */
size_t source_read(source *file, void *into, size_t bytes);

/* Moves to a place beyond the head of a regular file. */
bool source_seek(source *file, uint64_t position);

/* Whether `path` ends in `extension`, such as ".mtx", in either letter case. */
bool path_has_extension(const char *path, const char *extension);
