/* Buy or rent, for a program that waits at every step: no one batch repays a move that many would.
 * A batch that stays where its inputs are, although it would end sooner elsewhere, charges them the
 * difference. They move once the charges cover the copies. */
#pragma once

#include "plan/plan.h"

/* How much of a course's moves the rent of its inputs has paid for. */
double rent_credit(planning *self, const course *moving);

/* A trial pays for its results' way back, or a loop would stay with it while rent added up. */
void rent_prepay_return(planning *self, const course *passed_over, verdict *verdicts);

/* Adds to the verdicts what it costs to take `chosen`, when `rival` would settle `loss_seconds`
 * sooner. */
void rent_charge(planning *self, const course *chosen, const course *rival, double loss_seconds,
                 verdict *verdicts);

/* The accounts of the inputs that end with the batch. Verdicts give only shares of this, so that
 * they still hold when it has grown. */
float rent_bequeathed(const batch *planned, int direction);
