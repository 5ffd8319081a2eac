/*
 * instance.h
 *	  The broker's identity, and turning it on and off (BID-1 to BID-5).
 */
#ifndef BROKER_DDL_INSTANCE_H
#define BROKER_DDL_INSTANCE_H

extern void instance_forget_default_route(void);
extern void instance_adopt_if_unused(void);
extern bool instance_lock_out_dialogs(void);

#endif
