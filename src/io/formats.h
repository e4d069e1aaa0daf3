/* One reader for each format. What a reader leaves in `out` on failure is the caller's to free. */
#ifndef BERTH_IO_FORMATS_H
#define BERTH_IO_FORMATS_H

#include "io/text.h"

#define NPY_MAGIC "\x93NUMPY"

bool market_read(text *in, io_matrix *out);
bool table_read(text *in, io_matrix *out);
bool npy_read(source *file, io_matrix *out);

/* Tells the format and calls one of the above. */
bool any_format_read(source *file, io_matrix *out);

#endif
