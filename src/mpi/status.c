#include "mpi/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

berth_status refuse(berth_status status, const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return berth_fail(status, text);
}

berth_status check_struct(const void *out) {
    if (out && *(const size_t *)out > sizeof(size_t)) return BERTH_OK;
    return refuse(BERTH_ERR_ARGUMENT, "pass a struct whose size field is set to its sizeof");
}

void fill_struct(void *out, const void *value, size_t value_bytes) {
    size_t room_bytes = *(size_t *)out;
    memcpy(out, value, room_bytes < value_bytes ? room_bytes : value_bytes);
    *(size_t *)out = room_bytes;
}
