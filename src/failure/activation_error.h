/*
 * activation_error.h
 *	  The record of failed activations and receives.  Each queue keeps its latest.
 */
#ifndef BROKER_FAILURE_ACTIVATION_ERROR_H
#define BROKER_FAILURE_ACTIVATION_ERROR_H

#include "message/message.h"

extern void activation_error_add_at(const Queue *queue, const ErrorData *error,
									const pg_uuid_t *message_id, TimestampTz occurred_at);
extern void activation_error_add(const Queue *queue, const ErrorData *error,
								 const pg_uuid_t *message_id);
extern void activation_error_add_dialog(const Queue *queue, const Message *message);

#endif
