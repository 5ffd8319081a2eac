/*
 * policy.c
 *	  The truth table of the poison policy, which t/013_policy.pl compiles and runs.
 */
#include "postgres.h"

#include "shmem/policy.h"

#undef printf

#define MAX_ATTEMPTS 3

/* The sentence for each of a run of failures, where retry_delay is 1 s */
typedef struct Truth
{
	PoisonPolicy policy;
	Way way;
	Company company;

	/* Charges, seconds of delay, Yields, Buries, Splits, Disables */
	const char *sentences[2 * MAX_ATTEMPTS];
} Truth;

static const Truth table[] = {
	{POISON_HOLD, WAY_HANDLER, COMPANY_NONE, {"C1", "C2", "C4", "C8", "C16", "C32"}},
	{POISON_HOLD, WAY_HANDLER, COMPANY_OWN_GROUP, {"S", "S", "S", "S", "S", "S"}},
	{POISON_HOLD, WAY_HANDLER, COMPANY_OTHERS, {"S", "S", "S", "S", "S", "S"}},
	{POISON_HOLD, WAY_RECEIVE, COMPANY_NONE, {"C", "C", "C1", "C2", "C4", "C8"}},
	{POISON_HOLD, WAY_RECEIVE, COMPANY_OWN_GROUP, {"C", "C", "C1S", "C2S", "C4S", "C8S"}},
	{POISON_HOLD, WAY_RECEIVE, COMPANY_OTHERS, {"", "", "S", "S", "S", "S"}},
	{POISON_HOLD, WAY_LEASE, COMPANY_NONE, {"C", "C", "C1", "C2", "C4", "C8"}},
	{POISON_HOLD, WAY_LEASE, COMPANY_OTHERS, {"C", "C", "C1S", "C2S", "C4S", "C8S"}},

	{POISON_DEAD_LETTER, WAY_HANDLER, COMPANY_NONE, {"C1", "C2", "CB", "CB", "CB", "CB"}},
	{POISON_DEAD_LETTER, WAY_HANDLER, COMPANY_OWN_GROUP, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DEAD_LETTER, WAY_HANDLER, COMPANY_OTHERS, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DEAD_LETTER, WAY_RECEIVE, COMPANY_NONE, {"C1", "C2", "CB", "CB", "CB", "CB"}},
	{POISON_DEAD_LETTER, WAY_RECEIVE, COMPANY_OWN_GROUP, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DEAD_LETTER, WAY_RECEIVE, COMPANY_OTHERS, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DEAD_LETTER, WAY_LEASE, COMPANY_NONE, {"C1", "C2", "CB", "CB", "CB", "CB"}},
	{POISON_DEAD_LETTER, WAY_LEASE, COMPANY_OTHERS, {"C1S", "C2S", "C4S", "C8S", "C16S", "C32S"}},

	{POISON_DISABLE, WAY_HANDLER, COMPANY_NONE, {"C1", "C2", "C4D", "C8", "C16", "C32D"}},
	{POISON_DISABLE, WAY_HANDLER, COMPANY_OWN_GROUP, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DISABLE, WAY_HANDLER, COMPANY_OTHERS, {"S", "S", "S", "S", "S", "S"}},
	{POISON_DISABLE, WAY_RECEIVE, COMPANY_NONE, {"C", "C", "CYD", "CYD", "CYD", "CYD"}},
	{POISON_DISABLE, WAY_RECEIVE, COMPANY_OWN_GROUP, {"C", "CS", "CSD", "CSD", "CSD", "CSD"}},
	{POISON_DISABLE, WAY_RECEIVE, COMPANY_OTHERS, {"", "S", "SD", "SD", "SD", "SD"}},
	{POISON_DISABLE, WAY_LEASE, COMPANY_NONE, {"C", "C", "CYD", "CY", "CY", "CYD"}},
	{POISON_DISABLE, WAY_LEASE, COMPANY_OTHERS, {"C", "CS", "CS", "CS", "CS", "CS"}},

	{POISON_IGNORE, WAY_HANDLER, COMPANY_NONE, {"C1", "C2", "C4", "C8", "C16", "C32"}},
	{POISON_IGNORE, WAY_HANDLER, COMPANY_OWN_GROUP, {"S", "S", "S", "S", "S", "S"}},
	{POISON_IGNORE, WAY_HANDLER, COMPANY_OTHERS, {"S", "S", "S", "S", "S", "S"}},
	{POISON_IGNORE, WAY_RECEIVE, COMPANY_NONE, {"C", "C", "CY", "CY", "CY", "CY"}},
	{POISON_IGNORE, WAY_RECEIVE, COMPANY_OWN_GROUP, {"C", "C", "CS", "CS", "CS", "CS"}},
	{POISON_IGNORE, WAY_RECEIVE, COMPANY_OTHERS, {"", "", "S", "S", "S", "S"}},
	{POISON_IGNORE, WAY_LEASE, COMPANY_NONE, {"C", "C", "CY", "CY", "CY", "CY"}},
	{POISON_IGNORE, WAY_LEASE, COMPANY_OTHERS, {"C", "C", "CS", "CS", "CS", "CS"}},
};

static bool
reads_as(Sentence sentence, const char *letters)
{
	int64 seconds = strtol(letters + (letters[0] == 'C'), NULL, 10);

	return sentence.charges == (strchr(letters, 'C') != NULL) &&
		   sentence.delay_microseconds == seconds * USECS_PER_SEC &&
		   sentence.yields == (strchr(letters, 'Y') != NULL) &&
		   sentence.buries == (strchr(letters, 'B') != NULL) &&
		   sentence.splits == (strchr(letters, 'S') != NULL) &&
		   sentence.disables == (strchr(letters, 'D') != NULL);
}

/* Prints each entry that is wrong, and then how many are right. */
int
main(void)
{
	int right = 0;

	for (const Truth *truth = table; truth < table + lengthof(table); truth++)
		for (int n = 1; n <= lengthof(truth->sentences); n++)
		{
			Queue queue = {.on_poison = truth->policy,
						   .max_attempts = MAX_ATTEMPTS,
						   .retry_delay = USECS_PER_SEC};
			int isolated_at =
				MAX_ATTEMPTS - (truth->policy == POISON_DISABLE && truth->way == WAY_RECEIVE);
			Sentence sentence =
				policy_judge(&queue, (Failure){truth->way, truth->company, n, n, n, n});

			if (reads_as(sentence, truth->sentences[n - 1]) &&
				sentence.isolates == (truth->company != COMPANY_NONE && n >= isolated_at))
				right++;
			else
				printf("row %d, failure %d\n", (int) (truth - table) + 1, n);
		}
	printf("%d right\n", right);
	return 0;
}
