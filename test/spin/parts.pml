/*
 * parts.pml
 *	  The parts of the rules.  -DWITHOUT=n removes one, and an assertion must then fail.
 *
 * From 10 to 89, the first digit is the rule's number in src/store/README.md, "The ready window".
 */
#ifndef WITHOUT
#define WITHOUT 0
#endif
#ifndef SCENE
#define SCENE 1
#endif

/* "Taking" */
#define LOCK (WITHOUT != 1)						/* take under the group's lock */
#define LOCK_FIRST (WITHOUT != 2)				/* look for blockers after the lock */
#define HEAD (WITHOUT != 3)						/* take the stream's head, not the row on offer */

#define ANNOUNCE (WITHOUT != 11)				/* a rewritten row is announced */
#define WRITE_FIRST (WITHOUT != 12)				/* a new row is announced after its insert */
#define BEYOND_SEEN (WITHOUT != 13)				/* into the tail only beyond seen_to */

#define FILE_ARRIVING (WITHOUT != 21)			/* a row that another is inserting is filed */
#define FILE_LEAVING (WITHOUT != 22)			/* so is one that another is deleting */
#define FILE_OWN_TAKE (WITHOUT != 23)			/* and one that the reader has deleted */
#define FILE_LIVE (WITHOUT != 24)				/* and a live one */
#define FILE_UNDER_SAVEPOINT (WITHOUT != 25)	/* under the subtransaction, not the top */
#define HEIR_IS_ANCESTOR (WITHOUT != 26)		/* relabelled no higher than the common ancestor */
#define RELEASE_IS_NO_COMMIT (WITHOUT != 27)	/* a released savepoint has not ended */

#define AWAIT_CHANGER (WITHOUT != 31)			/* no sleep on a blocker that is being changed */
#define AWAIT_SELF (WITHOUT != 32)				/* nor on the reader's own */
#define AWAIT_LOCKER (WITHOUT != 33)			/* nor on a lock */
#define PRIVATE_CLOSES_NOTHING (WITHOUT != 34)	/* a note or an old snapshot closes nothing */
#define OWNER_ENTERS (WITHOUT != 35)			/* the awaited transaction may still enter */

#define CHANGE_OPENS (WITHOUT != 41)			/* changing a blocker opens its gate */
#define CHANGE_FIRST (WITHOUT != 42)			/* afterwards */
#define GIVE_BACK_OPENS (WITHOUT != 43)			/* so does giving back a lock */
#define GIVE_BACK_WAKES (WITHOUT != 44)			/* which wakes the queue if the gate was closed */
#define GIVE_BACK_WAKES_NAMED (WITHOUT != 45)	/* and those who wait by name, who close none */

#define STAMP_OPENING (WITHOUT != 51)			/* a group that has been opened is not closed */
#define STAMP_FILING (WITHOUT != 52)			/* a filing within the bookmark voids a report */
#define STAMP_EVICTION (WITHOUT != 53)			/* so does an eviction */

#define MOVE_RENAMES (WITHOUT != 61)			/* a move renames its dialog's blockers */
#define MOVE_ANNOUNCES (WITHOUT != 62)			/* and announces its streams */
#define MOVING_NO_GATE (WITHOUT != 63)			/* meanwhile others file them at no gate */
#define MOVER_NO_GATE (WITHOUT != 64)			/* and so does the mover */
#define REFILE (WITHOUT != 65)					/* a bookmark at the wrong gate goes to the right one */
#define RAISE_SEEN (WITHOUT != 66)	/* seen_to covers what a writer keeps out of the tail */

#define FALL_BACK (WITHOUT != 71)				/* without memory, the tail moves back */
#define EVICTION_REWINDS (WITHOUT != 72)		/* an eviction moves it to the start */

#define COUNT_MOVES (WITHOUT != 81)				/* walk again if others have moved rows */
#define DOUBT_LOCK (WITHOUT != 82)				/* or if a lock that it met has been given back */
#define COUNT_CHANGES (WITHOUT != 83)			/* no sleep if the monitor has counted a change */
#define CHANGES_FIRST (WITHOUT != 84)			/* that count is read before the walk */
#define DOUBT_IF_VOID (WITHOUT != 85)	/* or if it met a lock and its report is void */
#define DUE_AT_END (WITHOUT != 86)	/* a walk ends by reading when the first gate opens */

/* A walk goes by priority, then by age. */
#define STOP_AT_RIVAL (WITHOUT != 91)			/* a visit stops where the next best bookmark starts */
#define RIVAL_AT_GATE (WITHOUT != 92)			/* that may be one at the same gate */
#define RANK_GATE (WITHOUT != 93)				/* a gate ranks as its best bookmark does now */
#define TIES_BY_STAMP (WITHOUT != 94)	/* between places too, the newest of equals is first */
#define GATE_HAS_STAMP (WITHOUT != 95)	/* a gate's rank includes that bookmark's stamp */
