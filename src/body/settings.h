/*
 * settings.h
 *	  The fixed display settings under which values become text in a message.
 */
#ifndef BROKER_BODY_SETTINGS_H
#define BROKER_BODY_SETTINGS_H

extern bool type_names_objects(Oid type, int32 modifier);
extern void with_fixed_settings(bool names_objects, void (*action)(void *argument), void *argument);

#endif
