/* berth check: a health test of every GPU. */
#include "cli/check.h"

#include <inttypes.h>
#include <stdio.h>

bool check_call(checkup *test, berth_status status) {
    if (status != BERTH_OK && !*test->problem.text)
        phrase_append(&test->problem, "%s", berth_last_error());
    return status == BERTH_OK;
}

void check_verdict(checkup *test, const char *subject, const char *detail) {
    bool passed = !*test->problem.text;
    const char *remark = passed ? detail : test->problem.text;
    printf("  %-28s%s%s%s\n", subject, passed ? "ok" : "FAILED:", *remark ? " " : "", remark);
    fflush(stdout); /* if a card hangs, the last line shows where */
    *(passed ? &test->passed : &test->failed) += 1;
    test->problem.text[0] = '\0';
}

/* berth hides a fault by trying again, which a health test must not. */
static void check_nothing_was_hidden(checkup *test) {
    uint64_t fallbacks = 0;
    if (check_call(test, berth_runtime_counter(test->runtime, "fallbacks", &fallbacks)) &&
        fallbacks > 0)
        phrase_append(&test->problem, "%" PRIu64 " failed on a GPU and ran again", fallbacks);
    check_verdict(test, "no operation retried", "");

    uint64_t corrupt = 0;
    if (check_call(test, berth_runtime_counter(test->runtime, "peers_corrupt", &corrupt)) &&
        corrupt > 0)
        phrase_append(&test->problem, "%" PRIu64 " direct links corrupt data", corrupt);
    check_verdict(test, "no peer link bypassed", "");

    for (int i = 0; i < test->host->context_count && !*test->problem.text; i++) {
        berth_device_info card = {.size = sizeof card};
        if (check_call(test, berth_pool_describe_context(test->host->pool, i, &card)) &&
            *card.problem)
            phrase_append(&test->problem, "context %d: %s", i, card.problem);
    }
    check_verdict(test, "no GPU retired", "");
}

static exit_status check_machine(const invocation *call, const machine *host) {
    /* A host whose cards have all vanished must not pass as healthy. */
    if (host->context_count + host->skipped_count == 0)
        return fail(EXIT_FAILED, "check: there is no GPU to test: %s", host->info.problem);

    checkup test = {.runtime = call->runtime, .host = host};
    for (int i = 0; i < host->skipped_count; i++) {
        printf("skipped device %d: %s\n", host->skipped[i].ordinal, host->skipped[i].name);
        phrase_append(&test.problem, "%s", host->skipped[i].problem);
        check_verdict(&test, "start", "");
    }
    for (int i = 0; i < host->context_count; i++) {
        printf("%s: %s\n", context_phrase(host->pool, i).text, host->contexts[i].name);
        check_transfers(&test, i);
        for (int to = 0; to < host->context_count; to++)
            if (to != i) check_pair(&test, i, to);
        check_operations(&test, i);
    }
    puts("overall");
    check_nothing_was_hidden(&test);

    if (test.failed > 0)
        return fail(EXIT_FAILED, "check: %d of %d checks failed", test.failed,
                    test.passed + test.failed);
    printf("all %d checks passed%s\n", test.passed, host->simulated ? " on simulated GPUs" : "");
    return EXIT_OK;
}

static exit_status run(const invocation *call) { return with_machine(call, check_machine); }

const command check_command = {
    .name = "check",
    .forms = {""},
    .summary = "Test every GPU: copies, bandwidth, and each operation against the CPU",
    .run = run,
};
