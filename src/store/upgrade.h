/*
 * upgrade.h
 *	  Bringing a storage table of 0.1.0 up to date.
 */
#ifndef BROKER_STORE_UPGRADE_H
#define BROKER_STORE_UPGRADE_H

extern void storage_upgrade(Oid storage);

#endif
