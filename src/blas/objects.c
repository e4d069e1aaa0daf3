/* The loader lists objects in the order of loading. That list is walked only inside a callback of
 * dl_iterate_phdr, which keeps other threads from changing it. */
#include "blas/objects.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

typedef struct walk {
    loaded_object *at, *goal;
} walk;

loaded_object *object_at(const void *address) {
    Dl_info unused;
    void *object = NULL;
    return dladdr1(address, &unused, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

static const char *strings_of(loaded_object *object) {
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry->d_tag != DT_STRTAB) entry++;
    /* Where the section is read-only, the loader leaves the address relative. */
    ElfW(Addr) address = entry->d_un.d_ptr;
    if (address < object->l_addr) address += object->l_addr;
    return (const char *)address; /* NOLINT(performance-no-int-to-ptr): ELF gives a number */
}

static bool has_name(loaded_object *object, const char *name) {
    return strcmp(strchr(name, '/') ? object->l_name : basename(object->l_name), name) == 0;
}

/* Of several objects with one name, a dependency is the first. */
static bool is_first_named(loaded_object *object, const char *name) {
    if (!has_name(object, name)) return false;
    for (loaded_object *earlier = object->l_prev; earlier; earlier = earlier->l_prev)
        if (has_name(earlier, name)) return false;
    return true;
}

static bool needs(loaded_object *user, loaded_object *used) {
    for (const ElfW(Dyn) *entry = user->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && is_first_named(used, strings_of(user) + entry->d_un.d_val))
            return true;
    return false;
}

static int walk_to_root(struct dl_phdr_info *info, size_t size, void *state) {
    (void)info, (void)size;
    walk *self = state;
    for (loaded_object *earlier = self->at->l_prev; earlier; earlier = earlier->l_prev)
        if (needs(earlier, self->at)) self->at = earlier;
    return 1;
}

loaded_object *object_root(loaded_object *object) {
    walk self = {.at = object};
    if (object) dl_iterate_phdr(walk_to_root, &self);
    return self.at;
}

static int walk_to_goal(struct dl_phdr_info *info, size_t size, void *state) {
    (void)info, (void)size;
    walk *self = state;
    do self->at = self->at->l_next;
    while (self->at && self->at != self->goal);
    return 1;
}

bool object_precedes(loaded_object *earlier, loaded_object *later) {
    if (!earlier) return false;
    walk self = {earlier, later};
    dl_iterate_phdr(walk_to_goal, &self);
    return self.at != NULL;
}

/* The roots that precede the loader itself are the program and what was preloaded. */
bool object_came_at_start(loaded_object *object) {
    const void *loader = (const void *)getauxval(AT_BASE); /* NOLINT(performance-no-int-to-ptr) */
    return object_precedes(object_root(object), object_at(loader));
}
