/*
 * policy.c
 *	  The poison policy: what a failure costs.
 *
 * A message is poison once it has failed max_attempts times (N).  For one that
 * fails alone, and is then always charged:
 *
 *	policy		 way		before N	  from N on
 *	hold		 handler	delay		  delay
 *	hold		 others		-			  delay
 *	dead_letter	 any		delay		  buried
 *	disable		 handler	delay		  delay; disables at each Nth
 *	disable		 lease		-			  yields; disables at each Nth
 *	disable		 receive	-			  yields; disables at the queue's Nth in a row
 *	ignore		 handler	delay		  delay
 *	ignore		 others		-			  yields
 *
 * Nobody can tell which message fails a batch, so a batch is split, and no message
 * is buried or disables its queue by its own count until it has failed alone:
 *
 *	policy		 way		is split at	  is charged
 *	any			 handler	1			  no
 *	dead_letter	 receive	1			  no
 *	disable		 receive	N - 1		  the first, if all are of one group
 *	the others	 receive	N			  likewise
 *	any			 lease		as a receive  all, since each needs new attempts
 *
 * A reader that receives many times in a transaction undoes a split, and after N such
 * failures its messages are isolated.  Under disable they are so at once, to let a good
 * message start the queue's count again.  test/policy.c checks all this.
 */
#include "postgres.h"

#include "shmem/policy.h"

#define LONGEST_DELAY_MICROSECONDS (3600 * USECS_PER_SEC)
#define SHORTEST_HOLD_MICROSECONDS 10000

static int64
doubled(int64 delay, int times)
{
	while (times-- > 0 && delay > 0 && delay < LONGEST_DELAY_MICROSECONDS)
		delay = Min(delay * 2, LONGEST_DELAY_MICROSECONDS);
	return delay;
}

/* Depends on its arguments alone, and reads only the queue's three poison options. */
Sentence
policy_judge(const Queue *queue, Failure failure)
{
	PoisonPolicy policy = queue->on_poison;
	int most = queue->max_attempts;
	bool is_alone = failure.company == COMPANY_NONE;
	bool is_poison = failure.of_message >= most;
	bool is_wary = failure.way == WAY_HANDLER || policy == POISON_DEAD_LETTER;
	Sentence sentence = {0};

	sentence.charges =
		is_alone || failure.way == WAY_LEASE || (failure.company == COMPANY_OWN_GROUP && !is_wary);
	sentence.splits =
		!is_alone && (is_wary || failure.of_batch >= most - (policy == POISON_DISABLE));
	sentence.isolates = (!is_alone && failure.of_split >= most) ||
						(sentence.splits && policy == POISON_DISABLE && failure.way == WAY_RECEIVE);
	sentence.buries = is_alone && is_poison && policy == POISON_DEAD_LETTER;

	/* A handler's or a lease's other messages succeed in between, which must not hide this one. */
	sentence.disables = policy == POISON_DISABLE &&
						(failure.way == WAY_RECEIVE ? failure.of_queue >= most
													: is_alone && failure.of_message % most == 0);
	if (!sentence.charges || sentence.buries)
		return sentence;

	if (is_wary)
		sentence.delay_microseconds = doubled(queue->retry_delay, failure.of_message - 1);
	if (is_poison && (policy == POISON_HOLD || policy == POISON_DEAD_LETTER))
		sentence.delay_microseconds =
			Max(sentence.delay_microseconds,
				doubled(Max(queue->retry_delay, SHORTEST_HOLD_MICROSECONDS),
						failure.of_message - most));
	sentence.yields = is_alone && is_poison && sentence.delay_microseconds == 0;
	return sentence;
}
