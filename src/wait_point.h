/*
 * wait_point.h
 *	  Places at which a test can stop a process, in a build with assertions.
 *
 * A session that has set broker_test.stop_at to a point's name waits there for
 * the advisory lock 0, which another session of the test holds.
 */
#ifndef BROKER_WAIT_POINT_H
#define BROKER_WAIT_POINT_H

#include "utils/fmgrprotos.h"
#include "utils/guc.h"

#ifdef USE_ASSERT_CHECKING

static inline void
wait_point(const char *name)
{
	const char *wanted = GetConfigOption("broker_test.stop_at", true, false);

	if (wanted == NULL || strcmp(wanted, name) != 0)
		return;
	DirectFunctionCall1(pg_advisory_lock_shared_int8, Int64GetDatum(0));
	DirectFunctionCall1(pg_advisory_unlock_shared_int8, Int64GetDatum(0));
}

#else
#define wait_point(name) ((void) 0)
#endif

#endif
