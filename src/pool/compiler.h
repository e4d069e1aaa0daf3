/* The thread that compiles a context's kernels while the program goes on. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct context context;

typedef struct compiler {
    atomic_bool is_running, is_ending;
    pthread_mutex_t starting; /* guards the rest */
    bool has_thread;
    pthread_t thread;
} compiler;

/* After a launch: starts the thread, if the device has something for it. */
void compiler_notice(context *owner);

/* Waits for the kernel that is being compiled, and leaves the others. */
void compiler_close(context *owner);
