/* The one way the library writes messages. Never call it under a lock: the logger is the user's. */
#pragma once

#include "base/config.h"

/* For what the user asked for by another option, and so gets whatever LOG is. */
enum { LOG_ALWAYS = LOG_OFF };

void log_line(const berth_config *config, int level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
