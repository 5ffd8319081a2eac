/*
 * launcher.h
 *	  The one worker that is bound to no database, and starts the others.
 */
#ifndef BROKER_WORKER_LAUNCHER_H
#define BROKER_WORKER_LAUNCHER_H

/* A keeper starts this long before it is needed, so that timers fire on time. */
#define KEEPER_LEAD_MICROSECONDS 100000

extern void launcher_register(void);

#endif
