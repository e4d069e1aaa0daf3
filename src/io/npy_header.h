/* The header of a .npy file. */
#pragma once

#include "io/source.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef struct npy_header {
    io_matrix shape; /* with the dtype that the values are given in, and no data */
    char kind;       /* as NumPy has it: 'f', 'i', 'u' or 'b' */
    size_t item_bytes;
    bool big_endian;
    uint64_t data_offset;
} npy_header;

/* Reads up to the data. If the file's size is known, it must be the one the header implies. */
bool npy_header_read(source *file, npy_header *out);
