/* berth explain: where an operation on host data of given shapes would run, and why. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/json.h"
#include "cli/operations.h"
#include "cli/report.h"

/* Returns the end of the number at `text`, or NULL if there is none that fits. */
static const char *parse_extent(const char *text, int64_t *extent) {
    if (!isdigit((unsigned char)*text)) return NULL;
    char *end = NULL;
    errno = 0;
    *extent = strtoll(text, &end, 10);
    return errno == 0 ? end : NULL;
}

static exit_status parse_shape(const char *word, shape *out) {
    const char *cross = parse_extent(word, &out->rows);
    const char *end =
        cross && tolower((unsigned char)*cross) == 'x' ? parse_extent(cross + 1, &out->cols) : NULL;
    if (end && !*end) return EXIT_OK;
    return fail(EXIT_USAGE, "explain: '%s' is not a shape; write ROWSxCOLS, such as 4096x512",
                word);
}

static exit_status parse_shapes(const invocation *call, int first_word, request *work) {
    int given = call->word_count - first_word, wanted = work->operation->shape_count;
    if (given != wanted)
        return fail_usage(call, "%s takes %d shape%s, not %d", work->operation->name, wanted,
                          wanted == 1 ? "" : "s", given);
    exit_status status = EXIT_OK;
    for (int i = 0; i < given && status == EXIT_OK; i++)
        status = parse_shape(call->words[first_word + i], &work->shapes[i]);
    return status;
}

static exit_status parse_request(const invocation *call, request *work) {
    const operation *chosen = work->operation = find_operation(call->words[0]);
    if (!chosen)
        return fail(EXIT_USAGE,
                    "explain: unknown operation '%s'; 'berth explain --help' lists them",
                    call->words[0]);
    if (call->flags[FLAG_BY] && !chosen->takes_axis)
        return fail_usage(call, "%s has no axis for --by to name", chosen->name);

    exit_status status = parse_axis(call, &work->axis);
    int next_word = 1;
    if (status == EXIT_OK && chosen->variants) {
        bool is_named = call->word_count > 1 && isalpha((unsigned char)call->words[1][0]);
        const char *variant = is_named ? call->words[next_word++] : chosen->variants[0].name;
        status = parse_choice(chosen->name, variant, chosen->variants, &work->variant);
    }
    return status == EXIT_OK ? parse_shapes(call, next_word, work) : status;
}

static bool read_candidate(int index, berth_candidate *out) {
    *out = (berth_candidate){.size = sizeof *out};
    return berth_explained_candidate(index, out) == BERTH_OK;
}

/* Ends a line that has named the contexts. Only work with several places has shares worth telling.
 */
static void print_shares(uint64_t contexts, double cpu_share, const double *context_shares) {
    if (__builtin_popcountll(contexts) + (cpu_share > 0) > 1) {
        for (uint64_t rest = contexts; rest; rest &= rest - 1)
            printf("%s%.0f%%", rest == contexts ? " (" : ", ",
                   100 * context_shares[__builtin_ctzll(rest)]);
        putchar(')');
        if (cpu_share > 0) printf(" and CPU (%.0f%%)", 100 * cpu_share);
    }
    putchar('\n');
}

static void print_text(berth_pool *pool, const berth_decision *decision) {
    printf("place:     %s", place_phrase(pool, decision->place, decision->contexts).text);
    print_shares(decision->contexts, decision->cpu_share, decision->context_shares);
    printf("reason:    %s\n", decision->reason);
    printf("estimate:  %s (%" PRIu64 " bytes)\n", bytes_phrase(decision->estimate_bytes).text,
           decision->estimate_bytes);
    printf("budget:    %s (%" PRIu64 " bytes)\n", bytes_phrase(decision->budget_bytes).text,
           decision->budget_bytes);

    berth_candidate rival;
    for (int i = 0; i < decision->candidate_count && read_candidate(i, &rival); i++) {
        if (i == 0)
            printf("\n  %10s %10s %10s %10s  %s\n", "transfer", "queue", "compute", "total",
                   "predicted for");
        bool won = rival.place == decision->place && rival.contexts == decision->contexts;
        printf("%c %10s %10s %10s %10s  %s", won ? '*' : ' ',
               seconds_phrase(rival.transfer_seconds).text,
               seconds_phrase(rival.queue_seconds).text, seconds_phrase(rival.compute_seconds).text,
               seconds_phrase(rival.total_seconds).text,
               place_phrase(pool, rival.place, rival.contexts).text);
        print_shares(rival.contexts, rival.cpu_share, rival.context_shares);
    }
}

static void write_place(json_writer *json, berth_place place, uint64_t contexts) {
    json_string(json, "place", place == BERTH_PLACE_GPU ? "gpu" : "cpu");
    json_begin_array(json, "contexts");
    for (; contexts; contexts &= contexts - 1) json_int(json, NULL, __builtin_ctzll(contexts));
    json_end_array(json);
}

static void write_shares(json_writer *json, uint64_t contexts, double cpu_share,
                         const double *context_shares) {
    json_double(json, "cpu_share", cpu_share);
    json_begin_array(json, "context_shares");
    for (; contexts; contexts &= contexts - 1)
        json_double(json, NULL, context_shares[__builtin_ctzll(contexts)]);
    json_end_array(json);
}

static void print_json(berth_pool *pool, const berth_decision *decision) {
    json_writer json = json_start(stdout);
    json_begin_object(&json, NULL);
    write_place(&json, decision->place, decision->contexts);
    write_shares(&json, decision->contexts, decision->cpu_share, decision->context_shares);
    json_string(&json, "reason", decision->reason);
    json_uint(&json, "estimate_bytes", decision->estimate_bytes);
    json_uint(&json, "budget_bytes", decision->budget_bytes);
    json_double(&json, "predicted_seconds", decision->predicted_seconds);
    json_bool(&json, "simulated", is_simulated(pool));
    json_begin_array(&json, "candidates");
    berth_candidate rival;
    for (int i = 0; i < decision->candidate_count && read_candidate(i, &rival); i++) {
        json_begin_object(&json, NULL);
        write_place(&json, rival.place, rival.contexts);
        write_shares(&json, rival.contexts, rival.cpu_share, rival.context_shares);
        json_double(&json, "transfer_seconds", rival.transfer_seconds);
        json_double(&json, "queue_seconds", rival.queue_seconds);
        json_double(&json, "compute_seconds", rival.compute_seconds);
        json_double(&json, "total_seconds", rival.total_seconds);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static exit_status run(const invocation *call) {
    request work = {.dtype = call->flags[FLAG_F32] ? BERTH_F32 : BERTH_F64};
    berth_decision decision;
    exit_status status = parse_request(call, &work);
    if (status == EXIT_OK) status = outcome_of(request_explain(call->runtime, &work, &decision));
    if (status == EXIT_OK)
        (call->flags[FLAG_JSON] ? print_json : print_text)(berth_runtime_pool(call->runtime),
                                                           &decision);
    return status;
}

static void print_operations(void) {
    puts("\nA shape is ROWSxCOLS. The first variant is the default. The operations:");
    const operation *each;
    for (int index = 0; (each = operation_at(index)); index++) {
        printf("  %s", each->name);
        for (const choice *variant = each->variants; variant && variant->name; variant++)
            printf("%s%s%s", variant == each->variants ? " [" : "|", variant->name,
                   variant[1].name ? "" : "]");
        for (int i = 0; i < each->shape_count; i++) fputs(" SHAPE", stdout);
        puts(each->takes_axis ? " [--by row|col]" : "");
    }
}

const command explain_command = {
    .name = "explain",
    .forms = {"OPERATION [VARIANT] SHAPE... [--by row|col] [--f32] [--json]"},
    .summary = "Say where an operation would run and why, without running it",
    .flags = FLAG_BIT(FLAG_JSON) | FLAG_BIT(FLAG_BY) | FLAG_BIT(FLAG_F32),
    .min_words = 1,
    .max_words = 2 + MAX_INPUTS,
    .run = run,
    .print_details = print_operations,
};
