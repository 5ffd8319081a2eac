/*
 * role.h
 *	  The roles that broker's tables name, in columns of the type role_id.
 */
#ifndef BROKER_CATALOG_ROLE_H
#define BROKER_CATALOG_ROLE_H

extern bool role_exists(Oid role);
extern const char *role_name(Oid role);

#endif
