/* Tries routines on one specimen. */
#include "factor/sweep.h"

int try_routines(const place *where, const routine *const *routines, specimen s, bool twice,
                 generator *random) {
    int misses = 0;
    for (; *routines; routines++) {
        if (!suits(*routines, s)) continue;
        misses += misses_of(random_trial(*routines, s, random), where);
        if (!twice || (*routines)->variant_count == 1) continue;
        trial other = random_trial(*routines, s, random);
        other.variant = 1 + (int)random_below(random, (*routines)->variant_count - 1);
        misses += misses_of(other, where);
    }
    return misses;
}
