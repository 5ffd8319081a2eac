/*
 * priority.h
 *	  Priority levels, and the rules that assign them.
 */
#ifndef BROKER_CATALOG_PRIORITY_H
#define BROKER_CATALOG_PRIORITY_H

extern int check_priority(int level);
extern int catalog_priority(const char *contract, const char *local, const char *remote);

#endif
