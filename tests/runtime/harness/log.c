/* A logger that keeps warnings for a test to read. */
#include "runtime/harness/harness.h"

enum { MAX_LINES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char lines[MAX_LINES][512];
static int line_count;

static void record(berth_log_level level, const char *message, void *user) {
    (void)user;
    pthread_mutex_lock(&lock);
    if (level == BERTH_LOG_WARN && line_count < MAX_LINES)
        snprintf(lines[line_count++], sizeof lines[0], "%s", message);
    pthread_mutex_unlock(&lock);
}

berth_config *with_recorded_log(berth_config *config) {
    pthread_mutex_lock(&lock);
    line_count = 0;
    pthread_mutex_unlock(&lock);
    assert_ok(berth_config_set_logger(config, record, NULL));
    return config;
}

int warnings_with(const char *text) {
    int count = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < line_count; i++) count += strstr(lines[i], text) != NULL;
    pthread_mutex_unlock(&lock);
    return count;
}
