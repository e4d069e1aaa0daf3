/* berth-mpi: the command line, and the life of the job. */
#include <dlfcn.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "mpi/program/program.h"

enum { EXIT_OK, EXIT_FAILED, EXIT_BAD_INPUT };

static const char usage[] =
    "usage: mpirun berth-mpi check [--json] [--staged]\n"
    "       mpirun berth-mpi solve A.npy B.npy [-o FILE]\n"
    "\n"
    "check     List the ranks' GPUs, then time and verify messages between them\n"
    "solve     Find the shortest X that minimises |AX - B|; each rank reads its own rows\n"
    "--json    Print the findings as JSON\n"
    "--staged  Send through host memory, even if MPI is CUDA-aware\n"
    "-o FILE   Write X to a file rather than to standard output\n";

static int reject(const program *self, const char *complaint, const char *word) {
    if (self->rank == SPEAKER) fprintf(stderr, "berth-mpi: %s%s\n%s", complaint, word, usage);
    return EXIT_BAD_INPUT;
}

/* `words` start with the command. The "-" has files returned in their turn, as code 1, even under
 * POSIXLY_CORRECT. */
static int parse(program *self, bool solves, int count, char **words) {
    command_line *line = &self->line;
    const struct option flags[] = {
        {"json", .flag = &line->json, 1}, {"staged", .flag = &line->staged, 1}, {0}};
    for (int at = 1, which = 0; at < count; at = optind) {
        int code = getopt_long(count, words, "-:o:", flags, &which);
        const char *word = words[at];
        if (solves && strcmp(word, "-o") == 0) {
            if (code == ':') return reject(self, "-o needs a file name", "");
            line->output = optarg;
        } else if (solves && code == 1 && *word != '-' && line->file_count < MAX_FILES) {
            line->files[line->file_count++] = word;
        } else if (solves || code != 0 || strcmp(word + 2, flags[which].name) != 0) {
            return reject(self, "unexpected argument: ", word); /* an abbreviation is one too */
        }
    }
    return solves && line->file_count < MAX_FILES ? reject(self, "solve needs two files", "")
                                                  : EXIT_OK;
}

/* OpenBLAS starts a thread for every core that it may run on, whichever other ranks do too. */
static void limit_blas_threads(const program *self) {
    berth_mpi_rank_info own = {.size = sizeof own};
    if (self->rank_count == 1 || berth_mpi_describe_rank(self->job, self->rank, &own) != BERTH_OK)
        return;
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return;
    int (*get)(void) = (int (*)(void))dlsym(library, "openblas_get_num_threads");
    void (*set)(int) = (void (*)(int))dlsym(library, "openblas_set_num_threads");
    int threads = own.threads > 1 ? own.threads : 1;
    if (get && set && get() > threads) set(threads);
    dlclose(library);
}

static int run_in_job(program *self, berth_status (*command)(const program *self)) {
    berth_status status = berth_mpi_create(MPI_COMM_WORLD, NULL, &self->job);
    if (status == BERTH_OK) {
        limit_blas_threads(self);
        status = command(self);
    }
    if (status != BERTH_OK && self->rank == SPEAKER)
        fprintf(stderr, "berth-mpi: %s\n", berth_last_error());
    berth_mpi_destroy(self->job);
    if (status == BERTH_ERR_ARGUMENT || status == BERTH_ERR_CONFIG) return EXIT_BAD_INPUT;
    return status == BERTH_OK ? EXIT_OK : EXIT_FAILED;
}

static int run(program *self, int count, char **words) {
    if (count < 2) return reject(self, "name a command", "");
    if (strcmp(words[count - 1], "--help") == 0) {
        if (self->rank == SPEAKER) fputs(usage, stdout);
        return EXIT_OK;
    }
    bool solves = strcmp(words[1], "solve") == 0;
    if (!solves && strcmp(words[1], "check") != 0)
        return reject(self, "there is no command ", words[1]);
    int outcome = parse(self, solves, count - 1, words + 1);
    return outcome == EXIT_OK ? run_in_job(self, solves ? run_solve : run_check) : outcome;
}

int main(int count, char **words) {
    program self = {0};
    int threading;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &self.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.rank_count);
    int outcome = run(&self, count, words);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("berth-mpi: cannot write to standard output");
        outcome = EXIT_FAILED;
    }
    MPI_Finalize();
    return outcome;
}
