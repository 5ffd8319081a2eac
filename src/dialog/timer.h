/*
 * timer.h
 *	  Conversation timers (TMR-1) and lifetimes (DLG-5).
 */
#ifndef BROKER_DIALOG_TIMER_H
#define BROKER_DIALOG_TIMER_H

#include "store/deadline.h"

extern bool timer_can_fire(const Deadline *deadline);
extern void timer_fire(const Deadline *deadline);

#endif
