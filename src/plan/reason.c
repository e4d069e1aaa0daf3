/* A decision, in words. */
#include <stdio.h>

#include "base/text.h"
#include "plan/plan.h"

void decision_text(const decision *made, char *text, size_t capacity) {
    bool on_cpu = made->place == HOST;
    const char *here = on_cpu                              ? "the CPU"
                       : made->places & (made->places - 1) ? "several GPUs"
                                                           : "a GPU";
    const char *there = on_cpu ? "a GPU" : "the CPU";
    short_text own = time_text(made->seconds), rival = time_text(made->rival_seconds);
    short_text needed = size_text(made->estimate_bytes), budget = size_text(made->budget_bytes);

    switch (made->reason) {
    case REASON_FORCED_BY_FLAG:
    case REASON_FORCED_BY_OPTION:
        snprintf(text, capacity, "forced to %s by %s", here,
                 made->reason == REASON_FORCED_BY_FLAG ? "the call's flag" : "BERTH_FORCE");
        break;
    case REASON_ONLY_FUNCTION:
        snprintf(text, capacity, "the task has no function for %s", there);
        break;
    case REASON_NO_GPU:
        snprintf(text, capacity, "there is no GPU");
        break;
    case REASON_BELOW_BUDGET:
    case REASON_NOT_BELOW_BUDGET:
        snprintf(text, capacity, "the estimate of %s is %sbelow the budget of %s", needed.text,
                 on_cpu ? "not " : "", budget.text);
        break;
    case REASON_TOO_LARGE:
        snprintf(text, capacity, "it needs %s and cannot be split to fit a GPU", needed.text);
        break;
    case REASON_TOO_SMALL:
        snprintf(text, capacity, "the CPU finishes sooner than a GPU could be told of it");
        break;
    case REASON_EARLIEST:
        snprintf(text, capacity, "it finishes first on %s: %s, against %s on %s", here, own.text,
                 rival.text, there);
        break;
    case REASON_MOVE_PAYS:
        snprintf(text, capacity, "its inputs are used so often that moving them to %s pays", here);
        break;
    case REASON_TRIAL:
        snprintf(text, capacity, "a trial of %s, which is a close second: %s, against %s", here,
                 own.text, rival.text);
        break;
    case REASON_NOT_WORTH_STARTING:
        snprintf(text, capacity,
                 "the CPU needs %s, and no GPU was looked for: one would need about %s", own.text,
                 rival.text);
        break;
    case REASON_NOT_STARTED:
    case REASON_START_PAYS:
        snprintf(text, capacity,
                 "the CPU needs %s, which is too little to repay the %s that a GPU takes to start",
                 own.text, time_text(GPU_START_SECONDS).text);
        break;
    case REASON_RETRY:
        snprintf(text, capacity, "it failed on a GPU, and ran again on %s", here);
        break;
    case REASON_NONE:
        snprintf(text, capacity, "nothing had to be computed for it");
        break;
    }
}
