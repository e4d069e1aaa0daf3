/* The health test's copies: patterns to and from each GPU, their speed, and from GPU to GPU. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/check.h"

enum {
    SMALLEST_BYTES = 4 << 10,
    LARGEST_BYTES = 256 << 20,         /* far past where bandwidth levels off */
    LARGEST_SIMULATED_BYTES = 1 << 20, /* there is no bandwidth to find */
    PAIR_BYTES = 16 << 20,
    SIZE_STEP = 4,
    TIMED_TRIPS = 3 /* the best counts, as the first also pays for pinned buffers */
};

/* Word i is `bits`, mixed with i if `scrambled`, which shows a word that lands in the wrong place.
 */
typedef struct pattern {
    const char *name;
    uint64_t bits;
    bool scrambled;
} pattern;

static const pattern patterns[] = {
    {"all zeros", 0, false},
    {"all ones", UINT64_MAX, false},
    {"alternating bits", UINT64_C(0x5555AAAA5555AAAA), false},
    {"scrambled addresses", 0, true},
};

/* What a round trip needs. Each buffer has room for the largest size. */
typedef struct route {
    berth_lease *lease;
    void *device;
    uint64_t *sent, *received;
    double upload_seconds, download_seconds; /* the best since they were last set */
} route;

/* The largest step up to `limit_bytes` that leaves the context room to spare. */
static uint64_t fitting_bytes(const checkup *test, int context, uint64_t limit_bytes) {
    uint64_t bytes = test->host->simulated ? LARGEST_SIMULATED_BYTES : limit_bytes;
    while (bytes > SMALLEST_BYTES && bytes > test->host->contexts[context].available_bytes / 4)
        bytes /= SIZE_STEP;
    return bytes;
}

static bool compare_words(checkup *test, const uint64_t *sent, const uint64_t *received,
                          uint64_t bytes) {
    for (uint64_t i = 0; i < bytes / sizeof *sent; i++) {
        if (sent[i] == received[i]) continue;
        phrase_append(&test->problem,
                      "at byte %" PRIu64 ", %016" PRIx64 " came back as %016" PRIx64,
                      i * sizeof *sent, sent[i], received[i]);
        return false;
    }
    return true;
}

static bool round_trip(checkup *test, route *path, pattern content, uint64_t bytes) {
    for (uint64_t i = 0; i < bytes / sizeof *path->sent; i++) {
        path->sent[i] = content.scrambled ? check_scramble(content.bits + i) : content.bits;
        path->received[i] = ~path->sent[i];
    }
    double start_seconds = now_seconds();
    if (!check_call(test, berth_lease_upload(path->lease, path->device, path->sent, bytes)) ||
        !check_call(test, berth_lease_wait(path->lease)))
        return false;
    double turn_seconds = now_seconds();
    if (!check_call(test, berth_lease_download(path->lease, path->received, path->device, bytes)))
        return false;
    path->download_seconds = fmin(path->download_seconds, now_seconds() - turn_seconds);
    path->upload_seconds = fmin(path->upload_seconds, turn_seconds - start_seconds);
    return compare_words(test, path->sent, path->received, bytes);
}

static void check_bandwidth(checkup *test, route *path, uint64_t bytes) {
    path->upload_seconds = path->download_seconds = INFINITY;
    for (uint64_t trip = 0; trip < TIMED_TRIPS; trip++)
        if (!round_trip(test, path, (pattern){.bits = bytes + trip, .scrambled = true}, bytes))
            break;

    phrase subject = {""}, detail = {""};
    phrase_append(&subject, "copies of %s", bytes_phrase(bytes).text);
    if (test->host->simulated)
        phrase_append(&detail, "(simulated, so not timed)");
    else
        phrase_append(&detail, "(%.2f GB/s up, %.2f GB/s down)",
                      (double)bytes / path->upload_seconds / 1e9,
                      (double)bytes / path->download_seconds / 1e9);
    check_verdict(test, subject.text, detail.text);
}

static void check_route(checkup *test, route *path, uint64_t largest_bytes) {
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        round_trip(test, path, patterns[i], largest_bytes);
        check_verdict(test, patterns[i].name, "");
    }
    for (uint64_t bytes = SMALLEST_BYTES; bytes <= largest_bytes; bytes *= SIZE_STEP)
        check_bandwidth(test, path, bytes);
}

void check_transfers(checkup *test, int context) {
    uint64_t bytes = fitting_bytes(test, context, LARGEST_BYTES);
    uint64_t *buffers = malloc(2 * bytes);
    route path = {.sent = buffers};
    if (!buffers) {
        phrase_append(&test->problem, "the host has no %s to spare", bytes_phrase(2 * bytes).text);
    } else if (check_call(test, berth_lease_acquire(test->host->pool, bytes, -1, BERTH_ON(context),
                                                    &path.lease))) {
        path.received = buffers + bytes / sizeof *buffers;
        if (check_call(test, berth_lease_alloc(path.lease, bytes, &path.device))) {
            check_route(test, &path, bytes);
            check_call(test, berth_lease_free(path.lease, path.device));
        }
        check_call(test, berth_lease_release(path.lease));
    }
    check_verdict(test, "lease and memory", "");
    free(buffers);
}

/* The three stops of a pattern that visits two GPUs. */
enum { ON_HOST, ON_FIRST, ON_SECOND, STOP_COUNT };

static void relay(checkup *test, berth_matrix *const *stops, uint64_t bytes, int from_context,
                  int to_context) {
    void *sent = NULL, *received = NULL;
    if (!check_call(test, berth_matrix_acquire(stops[ON_HOST], BERTH_WRITE, &sent, NULL))) return;
    /* Whole numbers, since the copy of a NaN need not keep its bits. */
    uint64_t seed = (uint64_t)from_context << 48 | (uint64_t)to_context << 32;
    for (uint64_t i = 0; i < bytes / sizeof(double); i++)
        ((double *)sent)[i] = (double)check_scramble(seed + i);

    if (check_call(test, berth_matrix_release(stops[ON_HOST])) &&
        check_call(test, berth_unary(stops[ON_FIRST], BERTH_COPY, stops[ON_HOST],
                                     BERTH_ON(from_context))) &&
        check_call(test, berth_unary(stops[ON_SECOND], BERTH_COPY, stops[ON_FIRST],
                                     BERTH_ON(to_context))) &&
        check_call(test, berth_matrix_acquire(stops[ON_SECOND], BERTH_READ, &received, NULL)) &&
        check_call(test, berth_matrix_acquire(stops[ON_HOST], BERTH_READ, &sent, NULL)))
        compare_words(test, sent, received, bytes);
}

void check_pair(checkup *test, int from_context, int to_context) {
    uint64_t from_bytes = fitting_bytes(test, from_context, PAIR_BYTES);
    uint64_t to_bytes = fitting_bytes(test, to_context, PAIR_BYTES);
    uint64_t bytes = from_bytes < to_bytes ? from_bytes : to_bytes;
    berth_matrix *stops[STOP_COUNT] = {NULL};
    bool created = true;
    for (int i = 0; i < STOP_COUNT && created; i++)
        created =
            check_call(test, berth_matrix_create(test->runtime, BERTH_F64, BERTH_COL_MAJOR,
                                                 (int64_t)(bytes / sizeof(double)), 1, &stops[i]));
    if (created) relay(test, stops, bytes, from_context, to_context);
    for (int i = 0; i < STOP_COUNT; i++) berth_matrix_destroy(stops[i]);

    phrase subject = {""};
    phrase_append(&subject, "copy to %s", context_phrase(test->host->pool, to_context).text);
    bool direct = berth_pool_peer(test->host->pool, from_context, to_context);
    check_verdict(test, subject.text, direct ? "(direct)" : "(through the host)");
}
