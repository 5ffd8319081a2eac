/*
 * activation.h
 *	  The changes that the keeper, the launcher and readers make to a monitor.
 */
#ifndef BROKER_SHMEM_ACTIVATION_H
#define BROKER_SHMEM_ACTIVATION_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

/* What the keeper copies from a queue's definition, for those who cannot read it */
typedef struct Activation
{
	Oid role;
	int max_readers; /* 0 unless it is activated */
	bool notifies;
} Activation;

typedef struct ConfigurationStamp
{
	uint64 changes;
	uint32 redefinitions;
} ConfigurationStamp;

/* What a monitor has of its queue's definition */
typedef enum Copy
{
	COPY_NONE,
	COPY_CURRENT,
	COPY_OUTDATED
} Copy;

/* What a queue may need of the keeper */
typedef enum Need
{
	NEED_CONFIGURATION,
	NEED_NOTIFICATION,
	NEED_DUE_ROWS,
	NEED_FAILURES_WRITTEN
} Need;

/* A queue's wish for one more reader */
typedef struct Vacancy
{
	Oid database;
	Oid storage;
	Oid role;
	int readers;
	TimestampTz start_at;
	TimestampTz last_activated;
} Vacancy;

/* Of a reader's turn */
typedef enum Outcome
{
	OUTCOME_WORKED,
	OUTCOME_IDLE,
	OUTCOME_SETBACK,  /* it failed with no message to blame, or received nothing (ACT-8) */
	OUTCOME_DISMISSED /* the queue no longer wants a reader like this one */
} Outcome;

extern List *queues_needing(Need need, TimestampTz *next);
extern Copy activation_compare(Oid storage, Activation activation);
extern ConfigurationStamp activation_begin_configuring(Oid storage);
extern void activation_configure(Oid storage, ConfigurationStamp stamp, Activation activation,
								 bool may_have_work);
extern bool activation_take_notification(Oid storage);
extern void activation_note_notification(Oid storage, bool was_sent, TimestampTz next);
extern bool activation_next_vacancy(int *index, Vacancy *vacancy);
extern void activation_count_reader(Oid database, Oid storage);
extern void activation_note_launch(Oid database, Oid storage, bool succeeded);
extern bool activation_note_progress(Oid storage);
extern bool activation_is_on(Oid storage);
extern void activation_reader_leaves(Oid storage, Outcome last, uint64 changes,
									 TimestampTz next_due);
extern void activation_reader_died(Oid database, Oid storage, TimestampTz not_before);

#endif
