/* berth-bench: times berth against the libraries it stands on, in the same run. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "baselines/nvblas.h"
#include "suites/suites.h"
#include "suites/windows.h"

enum { KEEP_GOING = -1, DEFAULT_SEED = 1 };

/* A variance needs two values, and the baselines take sizes as int. */
enum { MIN_SIDE = 2, MAX_SIDE = 1 << 30 };

typedef struct suite {
    const char *name, *family;
    bool needs_gpu;
    void (*run)(bench *run);
    const char *summary;
} suite;

static const suite suites[] = {
    {"matmul", "", false, suite_matmul, "square products, against cuBLAS and NVBLAS"},
    {"split", "", true, suite_split, "work over the memory limit, against cuBLASXt and dgels"},
    {"pieces", "", true, suite_pieces, "steps on a matrix over the limit, or across two contexts"},
    {"overhead", "", false, suite_overhead, "leases, small operations and many threads"},
    {"scaling", "", false, suite_scaling, "a million tasks; a hundred thousand matrices"},
    {"reduce", "", true, suite_reduce, "every reduction and axis, against the copy rate"},
    {"elementwise", "", true, suite_elementwise, "sums, broadcasts, exp and transposes, likewise"},
    {"gram", "", true, suite_gram, "Gram matrices, against syrk and gemm"},
    {"solve", "", true, suite_solve, "least squares, against cuSOLVER"},
    {"gemv", "", true, suite_gemv, "matrices times vectors, against cuBLAS and the copy rate"},
    {"fusion", "", false, suite_fusion, "steps of real algorithms, against BERTH_FUSE=off"},
    {"cpu", "", false, suite_cpu, "reductions and least squares on the CPU"},
    {"shim", "", false, suite_shim, "dgemm under libberth-blas, against OpenBLAS and NVBLAS"},
    {"grid", "placement", false, suite_grid, "each policy's regret, calibrated"},
    {"offgrid", "placement", false, suite_offgrid, "the same on other shapes, uncalibrated"},
    {"programs", "placement", false, suite_programs,
     "the regret of whole programs, from their first steps on"},
};

static const child_kind *const children[] = {&nvblas_child, &shim_child, &first_call_child,
                                             &trial_child, &new_chain_child};

static void print_help(void) {
    puts(
        "usage: berth-bench [SUITE...] [OPTION...]\n\n"
        "  --json FILE        also write every result to FILE\n"
        "  --sizes N,...      sides of the square matrices, in place of each suite's own\n"
        "  --shapes MxN,...   shapes of the others\n"
        "  --widths N,...     in reduce, elementwise and gemv, only the cells of these widths\n"
        "  --seed N           draws the widths, and two shapes for the iterative programs\n"
        "  --only NAME:PLACE  one iterative program in this process, such as nmf:cost\n"
        "  --quick            tiny sizes and few samples, to see that everything runs\n"
        "  --verbose          print every cell, not only the worst of each group\n\n"
        "Suites (all, if none is named; \"placement\" names the last three):");
    for (int i = 0; i < COUNT_OF(suites); i++) {
        printf("  %-12s %s\n", suites[i].name, suites[i].summary);
    }
}

static bool read_side(const char **text, int64_t *out) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end = NULL;
    *out = strtoll(*text, &end, 10);
    *text = end;
    return *out >= MIN_SIDE && *out <= MAX_SIDE;
}

static bool read_shapes(const char *argument, bool square, shape_list *out) {
    const char *text = argument;
    for (out->count = 0; out->count < MAX_SHAPES; text++) {
        shape *next = &out->items[out->count++];
        if (!read_side(&text, &next->rows)) break;
        next->cols = next->rows;
        if (!square && (*text++ != 'x' || !read_side(&text, &next->cols))) break;
        if (*text == '\0') return true;
        if (*text != ',') break;
    }
    fprintf(stderr, "berth-bench: '%s' is not a list like %s, of at most %d, with sides %d to %d\n",
            argument, square ? "256,1024" : "1000x8,50000x32", MAX_SHAPES, MIN_SIDE, MAX_SIDE);
    return false;
}

static bool read_seed(const char *argument, uint32_t *out) {
    char *end = NULL;
    unsigned long long seed = strtoull(argument, &end, 10);
    *out = (uint32_t)seed;
    if (isdigit((unsigned char)*argument) && *end == '\0' && seed <= UINT32_MAX) return true;
    fprintf(stderr, "berth-bench: '%s' is not a seed from 0 to %u\n", argument, UINT32_MAX);
    return false;
}

static int read_options(int count, char **arguments, options *out) {
    static const struct option known[] = {
        {"json", required_argument, NULL, 'j'},   {"sizes", required_argument, NULL, 'n'},
        {"shapes", required_argument, NULL, 's'}, {"widths", required_argument, NULL, 'w'},
        {"seed", required_argument, NULL, 'r'},   {"only", required_argument, NULL, 'o'},
        {"quick", no_argument, NULL, 'q'},        {"verbose", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int found; (found = getopt_long(count, arguments, "h", known, NULL)) != -1;) {
        if (found == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (found == '?') return EXIT_USAGE;
        if (found == 'n' && !read_shapes(optarg, true, &out->squares)) return EXIT_USAGE;
        if (found == 's' && !read_shapes(optarg, false, &out->shapes)) return EXIT_USAGE;
        if (found == 'w' && !read_shapes(optarg, true, &out->widths)) return EXIT_USAGE;
        if (found == 'r' && !read_seed(optarg, &out->seed)) return EXIT_USAGE;
        if (found == 'o') out->only = optarg;
        if (found == 'j') out->json_path = optarg;
        if (found == 'q') out->quick = true;
        if (found == 'v') out->verbose = true;
    }
    if (out->quick && out->squares.count == 0) out->squares = (shape_list){2, {{24, 24}, {96, 96}}};
    if (out->quick && out->shapes.count == 0) out->shapes = (shape_list){1, {{1500, 12}}};
    return KEEP_GOING;
}

static int choose_suites(int count, char **names, bool *chosen) {
    for (int i = 0; i < COUNT_OF(suites); i++) chosen[i] = count == 0;
    for (int n = 0; n < count; n++) {
        bool known = false;
        for (int i = 0; i < COUNT_OF(suites) && names[n][0]; i++) {
            if (strcmp(names[n], suites[i].name) == 0 || strcmp(names[n], suites[i].family) == 0) {
                chosen[i] = known = true;
            }
        }
        if (known) continue;
        fprintf(stderr, "berth-bench: there is no suite '%s'; --help lists them\n", names[n]);
        return EXIT_USAGE;
    }
    return KEEP_GOING;
}

/* A bad option in the environment is bad usage, unlike a failure to start. */
static int check_environment(void) {
    berth_config *config = NULL;
    berth_status status = berth_config_create(&config);
    if (status == BERTH_OK) status = berth_config_set(config, "LOG", "off");
    if (status == BERTH_OK) status = berth_config_read_environment(config);
    if (status != BERTH_OK) fprintf(stderr, "berth-bench: %s\n", berth_last_error());
    berth_config_destroy(config);
    return status == BERTH_OK ? KEEP_GOING : EXIT_USAGE;
}

static void run_suite(bench *run, const suite *chosen) {
    if (chosen->needs_gpu && run->hardware.contexts == 0) {
        report_remark("[%s] needs a GPU", chosen->name);
        return;
    }
    report_suite(run, chosen->name);
    if (!run->options.quick) settle();
    double start = now_seconds();
    chosen->run(run);
    berth_pool_trim(berth_runtime_pool(run->runtime));
    report_progress((label){""});
    fprintf(stderr, "%s took %.1f s\n", chosen->name, now_seconds() - start);
}

int main(int count, char **arguments) {
    for (int i = 0; count == 4 && i < COUNT_OF(children); i++) {
        if (strcmp(arguments[1], CHILD_FLAG) == 0 && strcmp(arguments[2], children[i]->name) == 0) {
            return child_main(children[i], arguments[3]);
        }
    }
    bench run = {.options.seed = DEFAULT_SEED};
    bool chosen[COUNT_OF(suites)];
    int status = read_options(count, arguments, &run.options);
    if (status == KEEP_GOING) status = choose_suites(count - optind, arguments + optind, chosen);
    if (status == KEEP_GOING) status = check_environment();
    if (status != KEEP_GOING) return status;
    if (run.options.only && (optind < count || run.options.json_path)) {
        fputs("berth-bench: --only runs no suite and writes no JSON\n", stderr);
        return EXIT_USAGE;
    }
    if (run.options.only) return trial_main(&run);

    status = EXIT_FAILURE;
    if (bench_start(&run) && report_start(&run)) {
        for (int i = 0; i < COUNT_OF(suites); i++) {
            if (chosen[i]) run_suite(&run, &suites[i]);
        }
        if (report_finish(&run)) status = EXIT_SUCCESS;
    }
    bench_stop(&run);
    return status;
}
