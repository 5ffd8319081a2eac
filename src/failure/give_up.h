/*
 * give_up.h
 *	  Giving up on a message that has failed, and on its dialog with it.
 */
#ifndef BROKER_FAILURE_GIVE_UP_H
#define BROKER_FAILURE_GIVE_UP_H

#include "message/message.h"

extern void dead_letter_give_up(const Queue *queue, const Message *message, const char *reason);

#endif
