/*
 * drained.h
 *	  A container's answer to whether it has consumed the keyed posts that it was sent.
 */
#ifndef BROKER_TRANSPORT_DRAINED_H
#define BROKER_TRANSPORT_DRAINED_H

#include "datatype/timestamp.h"

extern bool service_is_drained(const text *service, TimestampTz barrier);

#endif
