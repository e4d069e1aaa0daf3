/* Forming the groups, from the last call to the first. By a call's turn all its readers have their
 * groups, so it can be computed within each of them, or stored by the first, or begin its own.
 *
 * A group runs at its position, which is its root's, and so its other members run late. That is
 * sound if nothing stores to what they read, and nothing loads what they store, in between. */
#include <limits.h>

#include "base/sizes.h"
#include "fuse/facts.h"

enum { NEVER = INT_MAX, NO_GROUP = -1 };

/* A chain in bands needs room for its vector, its result and several partial results. */
enum { VECTORS_IN_ROOM = 64 };

/* A scan has only so many bands, and those of a chain that stores cannot be split any further. */
enum { MOST_ROOMS_IN_BANDS = 32 };

/* Storing a result costs its write, and about as much again for the memory. */
#define STORING_PASSES 2.0

/* There is room after each call's for the earlier calls that are put off until it has run. */
static int own_position(int call) { return call * MAX_BATCH; }

static int earlier(int a, int b) { return a < b ? a : b; }
static int root_of(const group *self) { return self->members[0].call; }
static uint64_t bytes_behind(window view) { return storage_bytes(&view.data->storage); }

static void note_load(fusion *self, int source, int position) {
    if (source != NO_CALL)
        self->uses[source].first_load = earlier(self->uses[source].first_load, position);
}

static void note_store(fusion *self, int matrix, int position) {
    self->next_store[matrix] = earlier(self->next_store[matrix], position);
}

static bool has_input(const group *self, window view) {
    for (int i = 0; i < self->input_count; i++)
        if (windows_equal(self->inputs[i].window, view)) return true;
    return false;
}

static sighting turned(sighting found, bool flips) {
    if (flips) found.window = window_transposed(found.window);
    return found;
}

static void add_inputs(fusion *self, group *taker, const call_facts *known, bool flips) {
    for (int i = 0; i < known->alone.formula.input_count; i++) {
        sighting input = turned(known->inputs[i], flips);
        if (has_input(taker, input.window)) continue;
        taker->inputs[taker->input_count++] = input;
        if (input.source == NO_CALL) continue;
        call_uses *uses = &self->uses[input.source];
        bool is_new = true;
        for (int n = 0; n < uses->user_count; n++) is_new &= self->groups + uses->users[n] != taker;
        if (is_new && uses->user_count < MAX_USERS && is_whole_result(self, &input) &&
            input.window.rows == taker->rows && input.window.cols == taker->cols)
            uses->users[uses->user_count++] = (int)(taker - self->groups);
        else
            note_load(self, input.source, taker->position);
    }
}

static int input_from(const group *self, int call) {
    int index = 0;
    while (self->inputs[index].source != call) index++;
    return index;
}

/* A group reads each element before it writes it, so it may overwrite the very same window. */
static bool can_read(const fusion *self, const group *reader, sighting input) {
    int next_store = self->next_store[input.matrix];
    if (next_store != reader->position) return next_store > reader->position;
    for (int i = 0; i < reader->store_count; i++)
        if (windows_equal(reader->stores[i], input.window)) return true;
    return false;
}

/* A chain writes its output last of all, so that may be the vector that it began with. */
static bool can_begin_with(const fusion *self, const group *chain, int call) {
    const sighting *vector = &self->facts[call].inputs[0];
    int next_store = self->next_store[vector->matrix];
    return call == chain->product &&
           (next_store > chain->position ||
            (next_store == chain->position &&
             windows_equal(vector->window, self->facts[root_of(chain)].output.window)));
}

/* With several outputs each is whole, so that all reach their memory by the same way. */
static bool can_store(const fusion *self, const group *taker, int call, window view) {
    return (!view.transposed || window_is_vector(view)) &&
           window_is_whole(self->facts[root_of(taker)].output.window) &&
           self->next_store[self->facts[call].output.matrix] > taker->position;
}

static bool has_room(const fusion *self, const group *taker, bool stores, uint64_t added_bytes) {
    bool folds = self->facts[root_of(taker)].alone.ending.has_out;
    if (!self->batch.keeps_bits && !(folds && (stores || taker->store_count))) return true;
    uint64_t room_bytes = self->batch.calls[root_of(taker)].room_bytes;
    uint64_t bytes = added_bytes + taker->other_bytes;
    for (int i = 0; i < taker->input_count; i++) bytes += bytes_behind(taker->inputs[i].window);
    for (int i = 0; i < taker->store_count; i++) bytes += bytes_behind(taker->stores[i]);
    uint64_t out_bytes = window_bytes(self->facts[root_of(taker)].output.window);
    bool can_spread = taker->product != NO_CALL && self->batch.may_spread &&
                      VECTORS_IN_ROOM * buffer_footprint(out_bytes) <= room_bytes;
    return (can_spread ? bytes / MOST_ROOMS_IN_BANDS : bytes) <= room_bytes;
}

static bool can_take(const fusion *self, const group *taker, int call, bool stores) {
    const call_facts *known = &self->facts[call];
    window result = taker->inputs[input_from(taker, call)].window;
    bool flips = !windows_equal(result, known->output.window);
    if (!are_kin(self, call, root_of(taker)) || (stores && !can_store(self, taker, call, result)))
        return false;
    int steps = 1, added = 0;
    uint64_t bytes = 0;
    if (known->role == ROLE_MATRIX_VECTOR) {
        if (!can_begin_with(self, taker, call)) return false;
    } else {
        if (taker->generator_count + known->alone.formula.generator_count > MAX_GENERATORS)
            return false;
        steps = known->alone.formula.step_count;
        for (int i = 0; i < known->alone.formula.input_count; i++) {
            sighting input = turned(known->inputs[i], flips);
            if (!can_read(self, taker, input)) return false;
            if (has_input(taker, input.window) && !windows_equal(input.window, result)) continue;
            added++;
            bytes += bytes_behind(input.window);
        }
    }
    int operands = taker->input_count - 1 + added + taker->store_count + stores;
    /* The result counts among the inputs still, and so stands for its store. */
    return taker->step_count + steps <= MAX_STEPS &&
           operands + taker->other_operand_count <= MAX_EXPRESSION_BLOCKS &&
           has_room(self, taker, stores, stores ? bytes : size_sub(bytes, bytes_behind(result)));
}

static void take(fusion *self, group *taker, member added) {
    const call_facts *known = &self->facts[added.call];
    int index = input_from(taker, added.call);
    window result = taker->inputs[index].window;
    taker->inputs[index] = taker->inputs[--taker->input_count];
    added.is_flipped = !windows_equal(result, known->output.window);
    taker->members[taker->member_count++] = added;
    if (added.is_stored) {
        taker->stores[taker->store_count++] = result;
        note_store(self, known->output.matrix, taker->position);
    }
    if (known->role == ROLE_MATRIX_VECTOR) {
        taker->step_count++;
        note_load(self, known->inputs[0].source, taker->position);
    } else {
        taker->step_count += known->alone.formula.step_count;
        taker->generator_count += known->alone.formula.generator_count;
        add_inputs(self, taker, known, added.is_flipped);
    }
}

static group *first_user(fusion *self, int call) {
    const call_uses *uses = &self->uses[call];
    group *first = NULL;
    for (int i = 0; i < uses->user_count; i++)
        if (!first || self->groups[uses->users[i]].position < first->position)
            first = &self->groups[uses->users[i]];
    return first;
}

static bool join_every_user(fusion *self, int call) {
    const call_facts *known = &self->facts[call];
    const call_uses *uses = &self->uses[call];
    int count = uses->user_count;
    if (known->lives_on || uses->first_load != NEVER ||
        count * known->passes > known->passes + STORING_PASSES + count)
        return false;
    for (int i = 0; i < count; i++)
        if (!can_take(self, &self->groups[uses->users[i]], call, false)) return false;
    const group *first = first_user(self, call);
    for (int i = 0; i < count; i++) {
        group *user = &self->groups[uses->users[i]];
        take(self, user, (member){call, .is_counted = user == first});
    }
    return true;
}

static bool join_first_user(fusion *self, int call) {
    group *first = first_user(self, call);
    if (self->uses[call].first_load <= first->position || !can_take(self, first, call, true))
        return false;
    take(self, first, (member){call, .is_stored = true, .is_counted = true});
    return true;
}

/* A call that follows from a chain's first product, such as a loss beside a gradient, would need
 * that product before the chain has run. So it is put off until then, if it can be. */
static int position_of_root(fusion *self, int call) {
    const call_facts *known = &self->facts[call];
    int chain = known->origin == NO_CALL ? NO_GROUP : self->uses[known->origin].chain;
    if (chain == NO_GROUP || known->origin == call || !are_kin(self, call, known->origin))
        return own_position(call);
    int later = self->groups[chain].position + call;
    const group *user = first_user(self, call);
    bool can_wait = self->uses[call].first_load > later && (!user || user->position > later) &&
                    self->next_store[known->output.matrix] > later;
    for (int i = 0; i < known->alone.formula.input_count; i++)
        can_wait &= self->next_store[known->inputs[i].matrix] > later;
    return can_wait ? later : own_position(call);
}

static group *begin_group(fusion *self, int call, int position) {
    group *begun = &self->groups[self->group_count++];
    begun->position = position;
    begun->product = NO_CALL;
    begun->members[0] = (member){call, .is_stored = true, .is_counted = true};
    begun->member_count = 1;
    begun->step_count = begun->input_count = begun->store_count = begun->other_operand_count = 0;
    begun->other_bytes = 0;
    return begun;
}

static void leave_alone(fusion *self, int call) {
    const fuse_call *given = &self->batch.calls[call];
    int position = begin_group(self, call, own_position(call))->position;
    for (int i = 0; i < given->task->claim_count; i++) {
        const claim *used = &given->task->claims[i];
        if (used->needs_old) note_load(self, self->facts[call].sources[i], position);
        if (used->writes) note_store(self, given->matrices[i], position);
    }
}

static void make_root(fusion *self, int call, int product) {
    const call_facts *known = &self->facts[call];
    group *begun = begin_group(self, call, position_of_root(self, call));
    begun->rows = known->alone.rows;
    begun->cols = known->alone.cols;
    begun->step_count = known->alone.formula.step_count;
    begun->generator_count = known->alone.formula.generator_count;
    if (known->alone.ending.has_out) {
        begun->other_operand_count = 1;
        begun->other_bytes = bytes_behind(known->output.window);
    } else {
        begun->stores[begun->store_count++] = known->output.window;
    }
    if (product != NO_CALL) {
        begun->product = product;
        begun->other_operand_count += 2;
        begun->other_bytes += bytes_behind(known->matrix.window) +
                              bytes_behind(self->facts[product].inputs[0].window);
        self->uses[product].chain = (int)(begun - self->groups);
        note_load(self, known->matrix.source, begun->position);
    }
    add_inputs(self, begun, known, false);
    if (!window_is_whole(known->output.window) || known->alone.ending.beta != 0)
        note_load(self, known->output.source, begun->position);
    note_store(self, known->output.matrix, begun->position);
}

static void place_call(fusion *self, int call) {
    role kind = self->facts[call].role;
    if (self->uses[call].user_count && kind != ROLE_REDUCTION &&
        (join_every_user(self, call) || join_first_user(self, call)))
        return;
    int product = kind == ROLE_MATRIX_VECTOR ? find_first_product(self, call) : NO_CALL;
    if (kind == ROLE_MAP || kind == ROLE_REDUCTION || product != NO_CALL)
        make_root(self, call, product);
    else
        leave_alone(self, call);
}

/* A chain needs its first product. And if it has to be taken apart, one of its two parts must leave
 * the inputs of the other as they are. */
static bool is_sound_chain(const fusion *self, const group *chain) {
    bool has_product = false, stores_overwrite = false;
    for (int i = 0; i < chain->member_count; i++)
        has_product |= chain->members[i].call == chain->product;
    for (int i = 0; i < chain->store_count; i++)
        stores_overwrite |= has_input(chain, chain->stores[i]);
    return has_product && !(stores_overwrite && self->facts[root_of(chain)].output.matrix ==
                                                    self->facts[chain->product].inputs[0].matrix);
}

/* False if the groups have to be formed again, without some chain. */
static bool form_groups(fusion *self) {
    self->group_count = 0;
    for (int i = 0; i < self->batch.matrix_count; i++) self->next_store[i] = NEVER;
    for (int i = 0; i < self->batch.call_count; i++)
        self->uses[i] = (call_uses){.first_load = NEVER, .chain = NO_GROUP};
    for (int call = self->batch.call_count - 1; call >= 0; call--) place_call(self, call);

    bool all_sound = true;
    for (const group *each = self->groups; each < self->groups + self->group_count; each++) {
        if (each->product == NO_CALL || is_sound_chain(self, each)) continue;
        self->facts[root_of(each)].ends_no_chain = true;
        all_sound = false;
    }
    return all_sound;
}

bool fuse(fusion *self) {
    find_facts(self);
    while (!form_groups(self)) continue;
    /* They were begun in the opposite order, but for the few that were put off. */
    for (int count = 0; count < self->group_count; count++) {
        const group *next = &self->groups[self->group_count - 1 - count];
        int index = count;
        for (; index && self->order[index - 1]->position > next->position; index--)
            self->order[index] = self->order[index - 1];
        self->order[index] = next;
    }
    return self->group_count < self->batch.call_count;
}
