/* Parses a .npy header: a signature, a version, a length, and a Python dictionary such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } */
#include "io/npy_header.h"

#include <inttypes.h>
#include <string.h>

#include "io/error.h"
#include "io/formats.h"
#include "io/memory.h"
#include "io/number.h"

/* All that version 1 can hold. Only structured types, which are refused, need more. */
enum { DICTIONARY_MAX_BYTES = 65535 };
enum { STRING_MAX_BYTES = 31 };

typedef struct dictionary {
    const char *at;
    char descr[STRING_MAX_BYTES + 1];
    bool has_descr, has_order, has_shape;
    bool is_structured;
    bool fortran_order;
    int dimensions;
    int64_t extents[2];
} dictionary;

static bool accept(dictionary *parser, const char *token) {
    parser->at += strspn(parser->at, " \t\r\n");
    if (strncmp(parser->at, token, strlen(token)) != 0) return false;
    parser->at += strlen(token);
    return true;
}

static bool parse_string(dictionary *parser, char out[STRING_MAX_BYTES + 1]) {
    const char *quote = accept(parser, "'") ? "'" : accept(parser, "\"") ? "\"" : NULL;
    if (!quote) return false;
    size_t length = strcspn(parser->at, quote);
    if (length > STRING_MAX_BYTES) return false;
    memcpy(out, parser->at, length);
    out[length] = '\0';
    parser->at += length;
    return accept(parser, quote);
}

static bool parse_shape(dictionary *parser) {
    if (!accept(parser, "(")) return false;
    while (!accept(parser, ")")) {
        int64_t extent;
        const char *rest = count_parse(parser->at, &extent);
        if (!rest) return false;
        parser->at = rest + (*rest == 'L'); /* as Python 2 wrote it */
        if (parser->dimensions < 2) parser->extents[parser->dimensions] = extent;
        parser->dimensions++;
        if (!accept(parser, ",")) return accept(parser, ")");
    }
    return true;
}

static bool parse_entry(dictionary *parser) {
    char key[STRING_MAX_BYTES + 1];
    if (!parse_string(parser, key) || !accept(parser, ":")) return false;
    if (strcmp(key, "descr") == 0 && !parser->has_descr) {
        parser->has_descr = true;
        parser->is_structured = accept(parser, "[");
        return !parser->is_structured && parse_string(parser, parser->descr);
    }
    if (strcmp(key, "fortran_order") == 0 && !parser->has_order) {
        parser->has_order = true;
        parser->fortran_order = accept(parser, "True");
        return parser->fortran_order || accept(parser, "False");
    }
    if (strcmp(key, "shape") == 0 && !parser->has_shape) {
        parser->has_shape = true;
        return parse_shape(parser);
    }
    return false;
}

static bool parse_dictionary(dictionary *parser) {
    if (!accept(parser, "{")) return false;
    for (bool closed = accept(parser, "}"); !closed;) {
        if (!parse_entry(parser)) return false;
        bool more = accept(parser, ",");
        closed = accept(parser, "}");
        if (!more && !closed) return false;
    }
    return parser->has_descr && parser->has_order && parser->has_shape;
}

static bool read_exactly(source *file, void *into, size_t bytes) {
    return source_read(file, into, bytes) == bytes ||
           fail_input(file->error, file->name, "the file ends inside its .npy header");
}

static bool read_dictionary_text(source *file, char out[DICTIONARY_MAX_BYTES + 1]) {
    if (!source_starts_with(file, NPY_MAGIC)) {
        return fail_input(file->error, file->name, "it is not a .npy file");
    }
    unsigned char start[sizeof NPY_MAGIC + 1];
    if (!read_exactly(file, start, sizeof start)) return false;
    int version = start[sizeof NPY_MAGIC - 1];
    if (version < 1 || version > 3) {
        return fail_input(file->error, file->name, "it is .npy version %d; berth reads 1 to 3",
                          version);
    }
    unsigned char field[4] = {0};
    if (!read_exactly(file, field, version == 1 ? 2 : 4)) return false;
    if (field[2] || field[3]) {
        return fail_input(file->error, file->name, "its .npy header claims more than %d bytes",
                          DICTIONARY_MAX_BYTES);
    }
    size_t length = (size_t)field[1] << 8 | field[0];
    out[length] = '\0';
    return read_exactly(file, out, length);
}

static bool set_type(npy_header *header, const char *descr) {
    static const char *const types[] = {"f4", "f8", "i1", "i2", "i4", "i8",
                                        "u1", "u2", "u4", "u8", "b1"};
    header->big_endian = *descr == '>' || (*descr != '<' && HOST_IS_BIG_ENDIAN);
    if (*descr && strchr("<>=|", *descr)) descr++;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(descr, types[i]) != 0) continue;
        header->kind = descr[0];
        header->item_bytes = (size_t)(descr[1] - '0');
        header->shape.dtype = strcmp(descr, "f4") == 0 ? BERTH_F32 : BERTH_F64;
        return true;
    }
    return false;
}

static bool check_size(const source *file, const npy_header *header) {
    if (file->size_bytes == SIZE_UNKNOWN) return true;
    const io_matrix *shape = &header->shape;
    uint64_t count = saturating_product((uint64_t)shape->rows, (uint64_t)shape->cols);
    uint64_t promised_bytes = saturating_product(count, header->item_bytes);
    uint64_t held_bytes = file->size_bytes - header->data_offset;
    if (held_bytes == promised_bytes) return true;
    return fail_input(file->error, file->name,
                      "the header promises %" PRId64 "x%" PRId64
                      " values of %zu bytes, but %" PRIu64 " bytes follow; %s",
                      shape->rows, shape->cols, header->item_bytes, held_bytes,
                      held_bytes < promised_bytes ? "was the file cut off?"
                                                  : "does the file hold several arrays?");
}

bool npy_header_read(source *file, npy_header *out) {
    char written[DICTIONARY_MAX_BYTES + 1];
    *out = (npy_header){0};
    if (!read_dictionary_text(file, written)) return false;
    out->data_offset = file->position;

    dictionary parsed = {.at = written, .extents = {1, 1}};
    if (!parse_dictionary(&parsed) && !parsed.is_structured) {
        return fail_input(file->error, file->name,
                          "its .npy header is damaged at character %td, before '%s'",
                          parsed.at - written + 1, excerpt_of(parsed.at).text);
    }
    if (!set_type(out, parsed.descr)) {
        return fail_input(file->error, file->name,
                          "its dtype is %s; berth reads float32, float64, integers and bool",
                          parsed.is_structured ? "structured" : excerpt_of(parsed.descr).text);
    }
    if (parsed.dimensions > 2) {
        return fail_input(file->error, file->name,
                          "the array has %d dimensions; a matrix has at most 2", parsed.dimensions);
    }
    out->shape.layout = parsed.fortran_order ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    out->shape.rows = parsed.extents[0];
    out->shape.cols = parsed.extents[1];
    return check_size(file, out);
}
