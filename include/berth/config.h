/* Options. A runtime or pool copies its config, which may then be changed or destroyed. */
#ifndef BERTH_CONFIG_H
#define BERTH_CONFIG_H

#include <berth/types.h>

typedef enum berth_log_level {
    BERTH_LOG_WARN = 400,
    BERTH_LOG_INFO,
    BERTH_LOG_DEBUG
} berth_log_level;

/* Receives one line, without its newline, on any thread. It must not call berth. */
typedef void (*berth_log_fn)(berth_log_level level, const char *message, void *user);

/* Says whether the calling thread should stop waiting, as after Ctrl-C. It must return, and in the
 * same process. It may call berth, and even wait, but not for a lease, nor for work that it submits
 * against a matrix that the interrupted call is acquiring. Such inner waits are not interrupted. */
typedef int (*berth_interrupt_fn)(void *user);

/* Makes a config that holds the defaults. Reads no environment. */
BERTH_API berth_status berth_config_create(berth_config **out);

/* Makes a config with the same options, logger and interrupt check as `config`. */
BERTH_API berth_status berth_config_copy(const berth_config *config, berth_config **out);

/* Applies every BERTH_* variable, or none if one is bad. An unknown name draws a warning. */
BERTH_API berth_status berth_config_read_environment(berth_config *config);

/* Sets an option, such as "POLICY" to "budget". An empty value restores the default. */
BERTH_API berth_status berth_config_set(berth_config *config, const char *name, const char *value);

/* Copies an option's value, as it was set, into `value`, which has room for `capacity` bytes. */
BERTH_API berth_status berth_config_get(const berth_config *config, const char *name, char *value,
                                        size_t capacity);

/* Sends messages to `logger`. NULL sends them to standard error, which is the default. */
BERTH_API berth_status berth_config_set_logger(berth_config *config, berth_log_fn logger,
                                               void *user);

/* Has any thread that waits in a call to berth call `check` about every 50 ms. If that returns
 * other than 0, the call returns BERTH_ERR_INTERRUPTED, and submitted work goes on. Destroying a
 * matrix or a runtime is never interrupted. NULL, the default, is no check. */
BERTH_API berth_status berth_config_set_interrupt_check(berth_config *config,
                                                        berth_interrupt_fn check, void *user);

BERTH_API void berth_config_destroy(berth_config *config);

/* The option table, from index 0. Each returns NULL past the end. */
BERTH_API const char *berth_option_name(int index);
BERTH_API const char *berth_option_default(int index);
BERTH_API const char *berth_option_accepts(int index);
BERTH_API const char *berth_option_meaning(int index);

#endif
