/* Guesses about a table. Each errs toward taking a line for data: data that does not parse draws a
 * message, whereas a line wrongly taken for a title or a comment is lost in silence. */
#include "io/dialect.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "io/number.h"

/* A line's separator is the first of these that it has: later ones also occur inside cells. */
static const char separators[] = ";|\t, ";
enum { SEPARATOR_COUNT = sizeof separators - 1 };

/* A number followed by up to this many letters is a value with a unit; by more, a title. */
enum { UNIT_MAX_LETTERS = 4 };

static bool starts_with_any(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++) {
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0) return true;
    }
    return false;
}

/* #N/A, #DIV/0!, #NAME? and translations such as #NV: capitals, then a mark or a separator. */
static bool is_spreadsheet_error(const char *text) {
    if (*text != '#') return false;
    size_t capitals = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return capitals > 0 && text[1 + capitals] && strchr("/!?,;\t", text[1 + capitals]);
}

bool dialect_is_comment(const char *line) {
    static const char *const markers[] = {"%", "//", "```", "sep=", NULL};
    line += strspn(line, " ");
    if (is_digit(*line)) return false;
    if (*line != '#') return starts_with_any(line, markers);
    /* A cell of nothing but '#' names a column of row numbers, or hides a number too wide. */
    size_t hashes = strspn(line, "#");
    char after = line[hashes];
    bool is_cell = after == ',' || after == ';' || (after == '\t' && hashes > 2);
    return !is_cell && !is_spreadsheet_error(line);
}

bool dialect_could_be_labelled_row(const char *comment, char separator) {
    comment += strspn(comment, " ");
    comment += strspn(comment, "#%/");
    const char *cell_end = comment + strcspn(comment, (char[]){separator, '\n', '\0'});
    return *comment != ' ' && *cell_end == separator;
}

static bool is_missing_value(const char *cell) {
    static const char *const markers[] = {"NA",   "N/A",  "n/a",  "n.a.", "<NA>",    "null",
                                          "NULL", "None", "none", "\\N",  "missing", NULL};
    for (const char *const *marker = markers; *marker; marker++) {
        if (strcmp(cell, *marker) == 0) return true;
    }
    return is_spreadsheet_error(cell);
}

bool dialect_is_word(const char *cell) {
    static const char *const signs[] = {"+", "-", ".", "(", "<", ">", "$", "−", "€", "£", NULL};
    size_t letters = 0;
    for (const unsigned char *at = (const unsigned char *)cell; *at; at++) {
        letters += isalpha(*at) || *at >= 0x80;
    }
    bool starts_as_number =
        is_digit(*cell) || (starts_with_any(cell, signs) && strpbrk(cell, "0123456789"));
    return letters > (starts_as_number ? UNIT_MAX_LETTERS : 0) && !is_missing_value(cell);
}

bool dialect_is_total(const char *cell) {
    static const char *const labels[] = {"total", "totals", "grand total", "sum", NULL};
    size_t length = strcspn(cell, ":");
    for (const char *const *label = labels; *label; label++) {
        if (strlen(*label) == length && strncasecmp(cell, *label, length) == 0) return true;
    }
    return false;
}

bool dialect_could_be_thousands(const char *number) {
    number += *number == '+' || *number == '-';
    size_t before = strspn(number, "0123456789");
    if (before < 1 || before > 3 || *number == '0') return false;
    if (number[before] != ',' && number[before] != '.') return false;
    const char *group = number + before + 1;
    return strspn(group, "0123456789") == 3 && group[3] == '\0';
}

/* Counts each separator in a line. Returns the line's own as an index into `separators`, or
 * SEPARATOR_COUNT if it has none. */
static size_t count_separators(const char *start, const char *end, int counts[SEPARATOR_COUNT]) {
    while (start < end && isblank((unsigned char)*start)) start++;
    while (start < end && isblank((unsigned char)end[-1])) end--;
    bool quoted = false;
    for (const char *at = start; at < end; at++) {
        if (*at == '"') quoted = !quoted;
        bool pads_comma = *at == '\t' && at[-1] == ',';
        const char *found = quoted || pads_comma ? NULL : strchr(separators, *at);
        if (found) counts[found - separators]++;
    }
    size_t best = 0;
    while (best < SEPARATOR_COUNT && counts[best] == 0) best++;
    return best;
}

static bool is_all_numbers(const char *line, size_t length) {
    return strspn(line, "0123456789+-.eEdD\";|\t, ") >= length &&
           strcspn(line, "0123456789\n") < length;
}

/* The first separator with the most votes, or `otherwise` if there are none. */
static char elect(const int votes[SEPARATOR_COUNT], char otherwise) {
    char winner = otherwise;
    int most_votes = 0;
    for (int i = 0; i < SEPARATOR_COUNT; i++) {
        if (votes[i] <= most_votes) continue;
        most_votes = votes[i];
        winner = separators[i];
    }
    return winner;
}

char dialect_separator(const char *sample) {
    int votes[2][SEPARATOR_COUNT + 1] = {{0}}; /* of lines with text, and of lines of numbers */
    int repeats[SEPARATOR_COUNT] = {0};        /* lines that have as many as the line above */
    int above[SEPARATOR_COUNT] = {0};
    bool has_numbers = false;
    for (const char *line = sample; *line;) {
        size_t length = strcspn(line, "\n");
        bool numbers = is_all_numbers(line, length);
        has_numbers |= numbers;
        if (length > 0 && !dialect_is_comment(line)) {
            int counts[SEPARATOR_COUNT] = {0};
            votes[numbers][count_separators(line, line + length, counts)]++;
            for (int i = 0; separators[i] != ' '; i++)
                repeats[i] += above[i] && counts[i] == above[i];
            memcpy(above, counts, sizeof above);
        }
        line += length + (line[length] == '\n');
    }
    /* Lines of numbers vote, since titles have any punctuation. Without one, every line does. A
     * single column gets the comma, which leaves a name with spaces whole. */
    char winner = elect(votes[has_numbers], ',');
    if (has_numbers || winner == ' ') return winner;
    /* Cells of text, such as "drama|comedy", hold marks too, but less evenly than the separator. */
    return elect(repeats, winner);
}
