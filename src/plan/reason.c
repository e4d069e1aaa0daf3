/* A decision, in words. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "plan/decision.h"

void plan_totals_text(const decision *made, char *text, size_t capacity) {
    static const char *const names[PLAN_KINDS] = {"CPU", "GPU", "mixed"};
    size_t length = 0;
    text[0] = '\0';
    for (int kind = 0; kind < PLAN_KINDS && length < capacity; kind++)
        if (made->plan_seconds[kind] > 0)
            length +=
                (size_t)snprintf(text + length, capacity - length, "%s%s %s", length ? ", " : "",
                                 names[kind], time_text(made->plan_seconds[kind]).text);
}

static const char *place_text(const decision *made) {
    if (made->place == HOST) return "the CPU";
    return made->places & (made->places - 1) ? "several GPUs" : "a GPU";
}

/* The reasons that the batch as a whole has. False for any other. */
static bool batch_text(const decision *made, char *text, size_t capacity) {
    static const char *const wholes[PLAN_KINDS] = {"on the CPU", "on a GPU",
                                                   "with the CPU and a GPU"};
    static const char *const grounds[] = {
        [REASON_EARLIEST] = "finishes first",
        [REASON_MOVE_PAYS] = "uses its inputs so often that it pays to move them and run",
        [REASON_TRIAL] = "has a close second, which is tried",
        [REASON_NOT_LOADED] = "would wait for a GPU's first use, so until that is paid it runs",
        [REASON_NOT_WORTH_STARTING] = "needs no GPU to be looked for, and runs",
        [REASON_NOT_STARTED] = "is too short to repay the start of a GPU, and runs",
        [REASON_START_PAYS] = "is too short to repay the start of a GPU, and runs",
        [REASON_RETRY] = NULL};
    int calls = made->together == made->batch.task_count ? made->batch.size : made->together;
    if (calls < 2 || !grounds[made->reason]) return false;
    char totals[96];
    plan_totals_text(made, totals, sizeof totals);
    snprintf(text, capacity, "its batch of %d %s %s: %s", calls, grounds[made->reason],
             wholes[made->kind], totals);
    return true;
}

static void own_text(const decision *made, char *text, size_t capacity) {
    bool on_cpu = made->place == HOST;
    const char *here = place_text(made), *there = on_cpu ? "a GPU" : "the CPU";
    short_text own = time_text(made->seconds);
    short_text rival = time_text(made->plan_seconds[on_cpu ? PLAN_GPU : PLAN_CPU]);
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
    case REASON_NOT_LOADED:
        snprintf(text, capacity,
                 "the CPU needs %s, against %s on a GPU whose first use is still being paid for",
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

void decision_text(const decision *made, char *text, size_t capacity) {
    if (!batch_text(made, text, capacity)) own_text(made, text, capacity);
    size_t length = strlen(text);
    if (made->spreading)
        snprintf(text + length, capacity - length, "; in bands, %.0f%% of them on the CPU",
                 100 * (double)made->cpu_share);
    length = strlen(text);
    if (made->batch.fused_with)
        snprintf(text + length, capacity - length, "; one of %d calls fused into one pass",
                 made->batch.fused_with + 1);
}
