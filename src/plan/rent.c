#include "plan/rent.h"

static int direction_of(const course *moving) {
    return moving->kind == PLAN_CPU ? TOWARDS_HOST : TOWARDS_GPU;
}

/* Sets the `move_seconds` of each input that `moving` takes in its direction, unless `staying`,
 * which may be NULL, takes it there too. Returns their sum. */
static double find_moves(planning *self, const course *moving, const course *staying) {
    const batch *planned = self->batch;
    double all_seconds = 0;
    for (int i = 0; i < planned->value_count; i++) self->values[i].move_seconds = 0;
    for (int i = 0; i < planned->task_count; i++) {
        int place = moving->steps[i].place;
        if ((place == HOST) != (direction_of(moving) == TOWARDS_HOST)) continue;
        if (staying && staying->steps[i].place == place) continue;
        for (int j = 0; j < planned->tasks[i].operand_count; j++) {
            const plan_operand *used = &planned->tasks[i].operands[j];
            if (used->read == NO_VALUE || self->values[used->read].move_seconds > 0) continue;
            all_seconds += self->values[used->read].move_seconds =
                move_seconds(self->hardware, self->model, used->bytes,
                             planned->values[used->read].places | used->places, place);
        }
    }
    return all_seconds;
}

/* An input's rent pays for no more than its own share, or a matrix that is used often would pay for
 * the moves of others that are used once. */
double rent_credit(planning *self, const course *moving) {
    double price = moving->seconds - moving->first_use_seconds - moving->settled_seconds;
    double all_seconds = price > 0 ? find_moves(self, moving, NULL) : 0, credit = 0;
    for (int i = 0; i < self->batch->value_count && all_seconds > 0; i++)
        credit += smaller(price * self->values[i].move_seconds / all_seconds,
                          self->batch->values[i].rent_seconds[direction_of(moving)]);
    return credit;
}

/* An input that lives on is charged a part by each of its readers. One that ends with the batch
 * hands its account to the results that live on, since in a loop they take its place. */
void rent_charge(planning *self, const course *chosen, const course *rival, double loss_seconds,
                 verdict *verdicts) {
    const batch *planned = self->batch;
    const plan_value *values = planned->values;
    int direction = direction_of(rival);
    double all_seconds = find_moves(self, rival, chosen), handed_on = 0, heirs_bytes = 0;
    if (all_seconds <= 0) return;
    double rate = loss_seconds / all_seconds;
    for (int i = 0; i < planned->value_count; i++) {
        double moving = self->values[i].move_seconds;
        if (!values[i].lives_on) handed_on += rate * moving;
        if (!values[i].is_input && values[i].lives_on) heirs_bytes += (double)values[i].bytes;
    }
    for (int i = 0; i < planned->task_count; i++) {
        verdicts[i].notes.rent_direction = direction;
        for (int j = 0; j < planned->tasks[i].operand_count; j++) {
            const plan_operand *used = &planned->tasks[i].operands[j];
            const plan_value *left =
                &values[used->written == NO_VALUE ? used->read : used->written];
            if (!left->lives_on || !left->bytes) continue;
            plan_notes *notes = &verdicts[i].notes;
            if (left->is_input) {
                notes->rent_seconds[j] =
                    (float)(rate * self->values[used->read].move_seconds / left->reader_count);
            } else if (used->written != NO_VALUE && handed_on > 0) {
                notes->rent_shares[j] = (float)((double)left->bytes / heirs_bytes);
                notes->rent_seconds[j] = (float)handed_on * notes->rent_shares[j];
            }
        }
    }
}

void rent_prepay_return(planning *self, const course *passed_over, verdict *verdicts) {
    const float ample_seconds = 1e3F; /* a credit never exceeds the price of its move */
    for (int i = 0; i < self->batch->task_count; i++) {
        const plan_task *task = &self->batch->tasks[i];
        verdicts[i].notes.rent_direction = direction_of(passed_over);
        for (int j = 0; j < task->operand_count; j++)
            if (task->operands[j].written != NO_VALUE)
                verdicts[i].notes.rent_seconds[j] = ample_seconds;
    }
}

float rent_bequeathed(const batch *planned, int direction) {
    float seconds = 0;
    for (int i = 0; i < planned->value_count; i++)
        if (!planned->values[i].lives_on) seconds += planned->values[i].rent_seconds[direction];
    return seconds;
}
