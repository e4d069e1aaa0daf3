#include "base/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"
#include "common/utf8.h"

enum { BUFFER_BYTES = 65536, LONGEST_SPAN_BYTES = 8192, LONGEST_STRING_BYTES = 512 };

/* The repeats of one row. Perfetto drops a span that overlaps another without lying inside it. */
typedef struct tracks {
    int count;
    int64_t *end_ns; /* of each one's last span */
} tracks;

/* The buffer is our own, because a forked child would flush a FILE's a second time. */
struct timeline {
    pthread_mutex_t lock; /* guards all of this */
    int file, error;
    int64_t start_ns;
    bool named[MAX_CONTEXTS];
    tracks rows[MAX_CONTEXTS][ROW_KINDS];
    size_t length;
    char buffer[BUFFER_BYTES];
};

__attribute__((format(printf, 2, 3))) static void put(timeline *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    self->length += (size_t)vsnprintf(self->buffer + self->length, BUFFER_BYTES - self->length,
                                      format, arguments);
    va_end(arguments);
}

static void put_string(timeline *self, const char *key, const char *value) {
    put(self, "\"%s\":\"", key);
    for (int at = 0; value[at] && at < LONGEST_STRING_BYTES;) {
        const unsigned char *next = (const unsigned char *)value + at;
        bool escaped = *next < ' ' || *next == 0x7f || *next == '"' || *next == '\\';
        int length = escaped ? 0 : utf8_length(value + at);
        if (length)
            put(self, "%.*s", length, value + at);
        else
            put(self, "\\u%04x", *next < 0x80 ? *next : 0xfffdU);
        at += length ? length : 1;
    }
    put(self, "\",");
}

static void put_microseconds(timeline *self, const char *key, int64_t ns) {
    ns = max_i64(ns, 0);
    put(self, "\"%s\":%" PRId64 ".%03d,", key, ns / 1000, (int)(ns % 1000));
}

static void flush(timeline *self) {
    for (size_t done = 0; done < self->length && !self->error;) {
        ssize_t written = write(self->file, self->buffer + done, self->length - done);
        if (written >= 0) done += (size_t)written;
        if (written < 0 && errno != EINTR) self->error = errno;
    }
    self->length = 0;
}

static uint64_t track_id(int row, int track) { return (uint64_t)track * ROW_KINDS + row + 1; }

static void name_track(timeline *self, int context, int row, int track) {
    static const char *const copies[] = {"to device", "to host", "from peer"};
    static const char start[] = ",\n{\"ph\":\"M\",\"pid\":";
    if (!self->named[context])
        put(self, "%s%d,\"name\":\"process_name\",\"args\":{\"name\":\"context %d\"}}", start,
            context + 2, context);
    self->named[context] = true;
    put(self, "%s%d,\"tid\":%" PRIu64 ",\"name\":\"thread_name\",\"args\":{\"name\":", start,
        context + 2, track_id(row, track));
    if (row < MAX_LANES)
        put(self, "\"lane %d\"}}", row);
    else
        put(self, "\"%s\"}}", copies[row - MAX_LANES]);
}

/* The first track of the span's row that is free by then; 0 if there is no memory for another. */
static uint64_t take_track(timeline *self, const span *entry) {
    tracks *row = &self->rows[entry->context][entry->row];
    int track = 0;
    while (track < row->count && row->end_ns[track] > entry->start_ns) track++;
    if (track == row->count) {
        int64_t *grown = realloc(row->end_ns, ((size_t)track + 1) * sizeof *grown);
        if (!grown) return 0;
        row->end_ns = grown;
        row->count++;
        name_track(self, entry->context, entry->row, track);
    }
    row->end_ns[track] = entry->start_ns + entry->duration_ns;
    return track_id(entry->row, track);
}

static void put_span(timeline *self, const span *entry, uint64_t track) {
    /* A viewer's rounding would otherwise make spans that touch overlap. */
    int64_t duration_ns = entry->duration_ns - 1;
    put(self, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%" PRIu64 ",", entry->context + 2, track);
    put_string(self, "name", entry->name);
    put_microseconds(self, "ts", entry->start_ns - self->start_ns);
    put_microseconds(self, "dur", duration_ns);
    put(self, "\"args\":{");
    if (entry->reason) {
        put_string(self, "reason", entry->reason);
        put_microseconds(self, "predicted_us", entry->predicted_ns);
        put_microseconds(self, "actual_us", duration_ns);
        put(self, "\"batch\":%" PRIu64 ",", entry->batch);
    }
    put(self, "\"bytes\":%" PRIu64 "}}", entry->bytes);
}

berth_status timeline_open(const char *path, timeline **out) {
    timeline *self = calloc(1, sizeof *self);
    if (!self) return fail_host_memory("the trace");
    self->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (self->file < 0) {
        int error = errno;
        free(self);
        return fail(BERTH_ERR_CONFIG, "BERTH_TRACE is '%.300s', which cannot be written: %s", path,
                    strerror(error));
    }
    pthread_mutex_init(&self->lock, NULL);
    self->start_ns = clock_ns();
    put(self, "[{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"CPU\"}}");
    *out = self;
    return BERTH_OK;
}

void timeline_add(timeline *self, const span *entry) {
    pthread_mutex_lock(&self->lock);
    if (self->file >= 0) {
        if (self->length + LONGEST_SPAN_BYTES > BUFFER_BYTES) flush(self);
        uint64_t track = entry->context == TIMELINE_CPU ? thread_id() : take_track(self, entry);
        if (track)
            put_span(self, entry, track);
        else
            self->error = ENOMEM;
    }
    pthread_mutex_unlock(&self->lock);
}

void timeline_mark(timeline *self, const char *name, const mark_argument *arguments, int count) {
    pthread_mutex_lock(&self->lock);
    if (self->file >= 0) {
        if (self->length + LONGEST_SPAN_BYTES > BUFFER_BYTES) flush(self);
        put(self, ",\n{\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":%" PRIu64 ",", thread_id());
        put_string(self, "name", name);
        put_microseconds(self, "ts", clock_ns() - self->start_ns);
        put(self, "\"args\":{");
        for (const mark_argument *each = arguments; each < arguments + count; each++) {
            if (each->text)
                put_string(self, each->key, each->text);
            else
                put(self, "\"%s\":%" PRIu64 ",", each->key, each->count);
        }
        self->length -= count > 0; /* the last comma */
        put(self, "}}");
    }
    pthread_mutex_unlock(&self->lock);
}

berth_status timeline_finish(timeline *self) {
    pthread_mutex_lock(&self->lock);
    int error = 0;
    if (self->file >= 0) {
        put(self, "]\n");
        flush(self);
        error = close(self->file) != 0 ? errno : self->error;
        self->file = -1;
    }
    pthread_mutex_unlock(&self->lock);
    return error ? fail(BERTH_ERR_SYSTEM, "the trace is incomplete: %s", strerror(error))
                 : BERTH_OK;
}

void timeline_free(timeline *self) {
    if (!self) return;
    for (int context = 0; context < MAX_CONTEXTS; context++)
        for (int row = 0; row < ROW_KINDS; row++) free(self->rows[context][row].end_ns);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void timeline_reset_after_fork(timeline *self) {
    pthread_mutex_init(&self->lock, NULL);
    if (self->file >= 0) close(self->file);
    self->file = -1;
}
