/*
 * client.h
 *	  Noticing that a session's client has gone.
 */
#ifndef BROKER_CLIENT_H
#define BROKER_CLIENT_H

extern bool client_has_gone(void);
extern void client_sleep(long milliseconds, uint32 wait_event);

#endif
