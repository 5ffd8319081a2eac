/*
 * utility.h
 *	  The statements that workers must make way for, or that broker must follow up.
 */
#ifndef BROKER_WORKER_UTILITY_H
#define BROKER_WORKER_UTILITY_H

extern void utility_hook_init(void);

#endif
