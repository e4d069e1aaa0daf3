/* Asks the pool about itself and each of its cards. */
#include "cli/machine.h"

#include <stdlib.h>

#include "cli/report.h"

static berth_status describe_cards(berth_pool *pool, berth_device_info *cards, int count,
                                   berth_status (*describe)(berth_pool *, int,
                                                            berth_device_info *)) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < count && status == BERTH_OK; i++) {
        cards[i].size = sizeof cards[i];
        status = describe(pool, i, &cards[i]);
    }
    return status;
}

exit_status with_machine(const invocation *call,
                         exit_status (*use)(const invocation *call, const machine *host)) {
    berth_pool *pool = berth_runtime_pool(call->runtime);
    machine host = {.pool = pool, .info.size = sizeof host.info};
    berth_status described = berth_pool_describe(pool, &host.info);
    if (described != BERTH_OK) return outcome_of(described);

    host.simulated = is_simulated(pool);
    host.budget_bytes = berth_pool_initial_budget(pool);
    host.context_count = berth_pool_context_count(pool);
    host.skipped_count = berth_pool_skipped_count(pool);
    /* One spare, since calloc may answer a request for nothing with NULL. */
    size_t card_count = (size_t)host.context_count + (size_t)host.skipped_count + 1;
    host.contexts = calloc(card_count, sizeof *host.contexts);
    if (!host.contexts) return fail(EXIT_FAILED, "out of memory");
    host.skipped = host.contexts + host.context_count;

    described =
        describe_cards(pool, host.contexts, host.context_count, berth_pool_describe_context);
    if (described == BERTH_OK)
        described =
            describe_cards(pool, host.skipped, host.skipped_count, berth_pool_describe_skipped);
    exit_status status = described == BERTH_OK ? use(call, &host) : outcome_of(described);
    free(host.contexts);
    return status;
}
