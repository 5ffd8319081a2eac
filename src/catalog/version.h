/*
 * version.h
 *	  Whether the loaded library fits the extension in this database.
 */
#ifndef BROKER_CATALOG_VERSION_H
#define BROKER_CATALOG_VERSION_H

extern bool version_fits(void);
extern bool version_check(void);

#endif
