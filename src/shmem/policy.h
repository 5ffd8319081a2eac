/*
 * policy.h
 *	  The poison policy: what a failure costs.
 */
#ifndef BROKER_SHMEM_POLICY_H
#define BROKER_SHMEM_POLICY_H

#include "catalog/definitions.h"

typedef enum Way
{
	WAY_HANDLER,
	WAY_RECEIVE,
	WAY_LEASE
} Way;

/* What failed together with a message */
typedef enum Company
{
	COMPANY_NONE,
	COMPANY_OWN_GROUP, /* or only other queues' messages */
	COMPANY_OTHERS	   /* other groups, or unkeyed posts */
} Company;

/* The counts include this failure. */
typedef struct Failure
{
	Way way;
	Company company;
	int of_message; /* the first one's, since it was last redriven */
	int of_batch;
	int of_queue; /* receives since the last that committed (PSN-2) */
	int of_split; /* transactions in which the batch formed again from its single messages */
} Failure;

typedef struct Sentence
{
	bool charges; /* the first message's attempts rise, and the next three apply to it */
	int64 delay_microseconds;
	bool yields; /* other messages get a turn before its next */
	bool buries;
	bool splits;   /* the batch's messages are handed out one at a time */
	bool isolates; /* and only one to a transaction */
	bool disables;
} Sentence;

extern Sentence policy_judge(const Queue *queue, Failure failure);

#endif
