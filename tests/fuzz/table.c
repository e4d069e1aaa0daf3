/* Fuzzes format detection, decoding and the table reader. What is accepted must survive being
 * written and read again, and must split into A and b. Each input is also read with a list of
 * columns. */
#include "reading.h"

/* Printing is slow, and a larger table shows nothing more. */
enum { MAX_REWRITTEN_VALUES = 256 };

static void require_round_trip(const io_matrix *table) {
    io_matrix back;
    io_error error;
    const char *path = input_file("", (const uint8_t *)"", 0);
    REQUIRE(io_write(path, table, &error));
    REQUIRE(checked_read(path, &back) && back.rows == table->rows);
    require_rows_of(table, 0, &back);
    io_matrix_free(&back);
}

static void read_some_columns(const char *path, size_t seed) {
    static const char *const lists[] = {"1", "2", "3,1", "x", "w,2"};
    io_request request = {lists[seed % 5], .keeps_listed = seed % 2, .advice = "advice",
                          .response = seed % 3 ? NULL : "2"};
    io_matrix part;
    if (!checked_read_as(path, &request, &part)) return;
    REQUIRE(part.rows > 0 && part.cols > 0);
    io_matrix_free(&part);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = input_file("", data, size);
    read_some_columns(path, size);
    io_matrix table;
    if (!checked_read(path, &table)) return 0;
    int64_t count = table.rows * table.cols;
    if (count > 0 && count <= MAX_REWRITTEN_VALUES && table.dtype == BERTH_F64) {
        require_round_trip(&table);
    }
    io_matrix b;
    io_error error;
    const char *response = table.names ? table.names[table.cols - 1] : "1";
    if (io_split_response(&table, response, size % 2, &b, &error)) REQUIRE(b.rows == table.rows);
    io_matrix_free(&b);
    io_matrix_free(&table);
    return 0;
}
