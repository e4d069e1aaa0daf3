#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/status.h"

void log_line(const berth_config *config, int level, const char *format, ...) {
    static const berth_log_level public_levels[] = {[LOG_ALWAYS] = BERTH_LOG_INFO,
                                                    [LOG_WARN] = BERTH_LOG_WARN,
                                                    [LOG_INFO] = BERTH_LOG_INFO,
                                                    [LOG_DEBUG] = BERTH_LOG_DEBUG};
    if (level > config->log) return;
    char message[2 * MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *next = message; *next; next++) /* a user's text stays on its line, and stays text */
        if ((unsigned char)*next < ' ' || *next == 0x7f) *next = '?';
    if (config->logger)
        config->logger(public_levels[level], message, config->logger_user);
    else
        fprintf(stderr, "berth: %s%s\n", level == LOG_WARN ? "warning: " : "", message);
}
