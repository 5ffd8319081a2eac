/*
 * window.pml
 *	  Bookmarks and gates: order, one holder and no stranding.  See README.md.
 *
 * Two workers.  Stream A is messages 1 and 2, and stream B is message 3.  A message's number is
 * its position.  A d_step is one hold of the state's lock, or one look at the tables.
 * - A place is a set of positions.  Readers visit them in any order, so no result depends on
 *   priority, age or fairness.
 * - A stamp is a flag of each reader, which says whether it has changed.
 * - What waits for a transaction is moved as that ends.  sleep.pml has readers find that out.
 * - No hold or lease falls due by the clock, so no timer can mask a stranding.
 * - A transaction may pause anywhere, across an eviction too, as a prepared one does.
 * - A note or an old snapshot is an obstacle that a reader may meet at any time.
 *
 * SCENE    1: one key, A.  2: messages 1 and 3, and B can be moved.  3: the same with message 2.
 *          4: A is one row of two messages and can be moved, and B is leased in its group.
 * CHANGES  how many writes, moves and evictions there may be; 0 for any number
 * SHORT    1: any filing may find no memory
 * SLOW     2: both workers' visits are interleaved.  1: worker 2's are atomic.
 */
#include "parts.pml"

#ifndef CHANGES
#define CHANGES 2
#endif
#ifndef SHORT
#define SHORT 0
#endif
#ifndef SLOW
#define SLOW 1
#endif

mtype = { UNSENT, PACKED, READY, HELD, LEASED, GONE };	/* PACKED: inside message 1's row */
mtype was[4], will[4];		/* committed; and as the running writer by[] has it */
byte by[4];
byte home, mover;			/* the movable stream's committed group; who is moving it to the other */
byte holder[3];				/* of each group's lock */
byte took[3];				/* for the assertions: the groups that a transaction has taken from */
bit busy[3];				/* its transaction has changed something, or keeps a lock */
bit trying[3];				/* it has a lock that it may give back, or has yet to open the gate */

#define OPEN 0				/* places; 1 and 2 are the groups' gates */
#define OPEN_TO(w) (2 + (w))
#define TAKEN_BY(w) (4 + (w))
#define TAIL 7
#define NOWHERE 8
byte marks[8], seen_to;

#define BLOCKED_BY(w) (2 + (w))	/* a gate is open (0), open to w alone (w), this, or asleep */
#define ASLEEP 5
byte closed[3];

/* A worker's visit: its place and position, the row's group, its obstacle, and where it goes */
byte at[3], pos[3], group[3], wait[3], goes[3];
#define TWIN 1				/* another bookmark has come to the position, and outlasts the report */
#define VOID 2
byte stale[3];
bit opened[3];				/* the group's opened_at is past the worker's seen_at */

byte changes;
hidden byte i, j, k, found;

#define ALLOWED (CHANGES == 0 || changes < CHANGES)
#define count() changes = (CHANGES -> changes + 1 : 0)
#define other (3 - me)
#define BIT(m) (1 << (m))
#define IN_LANE(s) ((s) == READY || (s) == HELD)
#define BLOCKS(s) ((s) == LEASED || (s) == HELD)
#define SEEN(m) (by[m] == me -> will[m] : was[m])
#define MOVABLE(m) (SCENE == 4 -> (m) < 3 : (m) == 3)
#define GROUP(m, w) (MOVABLE(m) -> (mover != 0 && mover == (w) -> 3 - home : home) : 1)
#define IS_GATE(x) ((x) == 1 || (x) == 2)
#define MAY_VISIT(x) ((x) == OPEN || (x) == TAIL || (x) == OPEN_TO(me) || \
	(IS_GATE(x) && (closed[(x) % 3] == 0 || (OWNER_ENTERS && closed[(x) % 3] == me))))
#define FREE(x) (holder[x] != other)
#define G group[me]

/* window_file.  What is open to all is never merged. */
inline file(place, rows) {
	marks[place] = marks[place] | (rows);
	for (j : 1 .. 2) {
		if
		:: pos[j] && at[j] == place && ((rows) & BIT(pos[j])) && stale[j] != VOID ->
			stale[j] = (place == OPEN -> TWIN : (STAMP_FILING -> VOID : 0))
		:: else
		fi
	}; skip
}

inline file_or_fall_back(place, rows) {
	if
	:: d_step { file(place, rows); fresh = 0 }
	:: d_step { SHORT -> if :: FALL_BACK -> file(TAIL, rows) :: else fi; fresh = 0 }
	fi
}

/* window_announce, of the rows in "fresh", which one writer has written */
inline announce() {
	if
	:: !fresh
	:: d_step { fresh && (!BEYOND_SEEN || !(fresh & (BIT(seen_to + 1) - 1))) ->
			marks[TAIL] = marks[TAIL] | fresh; fresh = 0 }
	:: atomic { fresh && BEYOND_SEEN && (fresh & (BIT(seen_to + 1) - 1)) ->
			if :: RAISE_SEEN && (fresh & BIT(2)) && seen_to < 2 -> seen_to = 2 :: else fi;
			file_or_fall_back(OPEN_TO(me), fresh) }
	fi
}

/* window_open.  One that gives back a lock does not void its own report. */
inline open(x) {
	closed[x] = 0;
	if :: STAMP_OPENING && pos[other] && group[other] == x -> opened[other] = 1 :: else fi
}

inline write(m, s) {
	by[m] = me; will[m] = s; busy[me] = 1;
	if :: IN_LANE(s) && (ANNOUNCE || was[m] == UNSENT) -> fresh = fresh | BIT(m) :: else fi
}
inline rewrite(s) {
	write(p, s);
	if :: p == 1 && SEEN(2) == PACKED -> write(2, READY) :: else fi
}

inline finish(commit) {
	for (i : 1 .. 3) {
		if :: by[i] == me -> was[i] = (commit -> will[i] : was[i]); by[i] = 0; will[i] = 0 :: else fi
	}
	k = marks[OPEN_TO(me)] | (commit -> 0 : marks[TAKEN_BY(me)]);
	file(OPEN, k);
	marks[OPEN_TO(me)] = 0; marks[TAKEN_BY(me)] = 0; took[me] = 0; busy[me] = 0;
	if :: mover == me -> home = (commit -> 3 - home : home); mover = 0 :: else fi;
	for (i : 1 .. 2) {
		if :: holder[i] == me -> holder[i] = 0 :: else fi;
		if :: closed[i] == me || closed[i] == BLOCKED_BY(me) -> closed[i] = 0 :: else fi
	}
	if :: wait[other] == me -> wait[other] = 0 :: else fi;
	if
	:: goes[other] == OPEN_TO(me) -> goes[other] = OPEN
	:: goes[other] == TAKEN_BY(me) -> goes[other] = (commit -> NOWHERE : OPEN)
	:: else
	fi
}

/* blockers_check */
inline find_blocker() {
	for (i : 1 .. 3) {
		if
		:: !blocked && by[i] == other && BLOCKS(was[i]) && GROUP(i, 0) == G ->
			blocked = 1; wait[me] = (AWAIT_CHANGER -> other : ASLEEP)
		:: !blocked && by[i] == other && !BLOCKS(was[i]) && BLOCKS(will[i]) && GROUP(i, other) == G ->
			blocked = 1; wait[me] = other
		:: !blocked && by[i] == me && BLOCKS(will[i]) && GROUP(i, me) == G ->
			blocked = 1; wait[me] = (AWAIT_SELF -> BLOCKED_BY(me) : ASLEEP)
		:: !blocked && by[i] == 0 && BLOCKS(was[i]) && GROUP(i, me) == G ->
			blocked = 1; wait[me] = ASLEEP
		:: else
		fi
	}; skip
}

/* take_stream */
inline take(s) {
	p = (HEAD && pos[me] == 2 && IN_LANE(SEEN(1)) -> 1 : pos[me]);
	if
	:: !IN_LANE(SEEN(p)) -> blocked = 1
	:: IN_LANE(SEEN(p)) && by[p] == other -> blocked = 1; wait[me] = other
	:: else ->
		assert(p != 2 || SEEN(1) == GONE);									/* ORDER */
		assert(!(took[other] & BIT(G)));									/* ONE HOLDER */
		for (i : 1 .. 3) { assert(GROUP(i, me) != G || SEEN(i) != LEASED) }	/* ONE HOLDER */
		count(); rewrite(s); took[me] = took[me] | BIT(G); trying[me] = 0;
		if :: p == pos[me] -> goes[me] = TAKEN_BY(me) :: else -> stale[me] = VOID fi
	fi;
	p = 0
}

/* walk_next, visit_range and obstacle_note_possible_move: the stamps, the row, and its endpoint */
inline look(place, m) {
	at[me] = place; pos[me] = m;
	if :: place == TAIL && m > seen_to -> seen_to = m :: else fi;
	if
	:: by[m] == other && IN_LANE(will[m]) -> goes[me] = (FILE_ARRIVING -> OPEN_TO(other) : NOWHERE)
	:: by[m] == other && IN_LANE(was[m]) && !IN_LANE(will[m]) ->
		goes[me] = (FILE_LEAVING -> TAKEN_BY(other) : NOWHERE)
	:: by[m] == me && IN_LANE(was[m]) && !IN_LANE(will[m]) ->
		goes[me] = (FILE_OWN_TAKE -> TAKEN_BY(me) : NOWHERE)
	:: else ->
		if
		:: !IN_LANE(SEEN(m)) -> goes[me] = NOWHERE
		:: else ->
			G = GROUP(m, me);
			goes[me] = (MOVABLE(m) && mover && (mover == me -> MOVER_NO_GATE : MOVING_NO_GATE) ->
						OPEN_TO(mover) : (!REFILE && IS_GATE(place) -> place : G))
		fi
	fi
}

/* report and file_passed.  A gate goes with its last bookmark. */
inline report(has_room) {
	if
	:: stale[me] == VOID
	:: else ->
		k = at[me];
		if :: stale[me] != TWIN -> marks[k] = marks[k] & ~BIT(pos[me]) :: else fi;
		if :: IS_GATE(k) && !marks[k] -> closed[k] = 0 :: else fi;
		k = (IS_GATE(goes[me]) && !FILE_LIVE -> NOWHERE : goes[me]);
		if
		:: k == NOWHERE
		:: k != NOWHERE && has_room -> file(k, BIT(pos[me]))
		:: else -> if :: FALL_BACK -> file(TAIL, BIT(pos[me])) :: else fi
		fi;
		if :: IS_GATE(k) && marks[k % 8] && wait[me] && !opened[me] -> closed[k] = wait[me] :: else fi
	fi;
	at[me] = 0; pos[me] = 0; G = 0; wait[me] = 0; goes[me] = 0; stale[me] = 0; opened[me] = 0
}

/* offer */
inline offer() {
	if
	:: d_step { G && !FREE(G) -> wait[me] = (AWAIT_LOCKER -> other : ASLEEP) }
	:: d_step { G -> find_blocker(); blocked = 0 }					/* a probe */
	:: d_step { G -> wait[me] = (PRIVATE_CLOSES_NOTHING -> 0 : ASLEEP) }	/* a note, an old snapshot */
	::
#if !LOCK_FIRST
		d_step { G -> find_blocker() }
#endif
		d_step { G && ALLOWED && (FREE(G) || !LOCK) && GROUP(pos[me], me) == G ->
			if :: LOCK && holder[G] != me -> holder[G] = me; trying[me] = 1 :: else fi;
			if :: LOCK_FIRST -> find_blocker() :: else fi }
		atomic {
			if
			:: d_step { !blocked && ALLOWED -> take(GONE) }
			:: d_step { !blocked && ALLOWED -> take(LEASED) }
			:: blocked || !ALLOWED
			fi;
			blocked = 0;
			if :: trying[me] -> holder[G] = 0 :: else fi			/* group_unlock */
		}
		if
		:: d_step { trying[me] -> if :: GIVE_BACK_OPENS -> open(G) :: else fi; trying[me] = 0 }
		:: atomic { !trying[me] -> announce() }
		fi
	fi
}

#define HAS_WORK(x) (marks[x] && MAY_VISIT(x))
#define HAS_ANY (HAS_WORK(OPEN) || HAS_WORK(TAIL) || HAS_WORK(OPEN_TO(me)) || HAS_WORK(1) || HAS_WORK(2))
inline visit(may) {
	atomic {
		may && HAS_ANY;
		if
		:: HAS_WORK(OPEN) -> g = OPEN
		:: HAS_WORK(TAIL) -> g = TAIL
		:: HAS_WORK(OPEN_TO(me)) -> g = OPEN_TO(me)
		:: HAS_WORK(1) -> g = 1
		:: HAS_WORK(2) -> g = 2
		fi;
		if :: marks[g] & BIT(1) -> p = 1 :: marks[g] & BIT(2) -> p = 2 :: marks[g] & BIT(3) -> p = 3 fi;
		d_step { look(g, p); g = 0; p = 0 }
	}
	if :: offer() :: !G fi;
	if :: d_step { report(true) } :: d_step { SHORT -> report(false) } fi
}

/* A post, or ack, nack, extend, expiry, redrive, cancel, purge, END, or a failure written down */
#define MAY_CHANGE(m) (ALLOWED && by[m] != other)
inline change() {
	atomic {
		if :: MAY_CHANGE(1) -> p = 1 :: MAY_CHANGE(2) -> p = 2 :: MAY_CHANGE(3) && SCENE != 4 -> p = 3 fi;
		if
		:: SEEN(p) == LEASED -> if :: to = GONE :: to = READY :: to = HELD :: to = LEASED fi
		:: SEEN(p) == HELD -> if :: to = GONE :: to = READY fi
		:: SEEN(p) == READY ->
			if
			:: to = GONE
			:: p != 2 && FREE(GROUP(p, me)) && mover != other -> to = HELD; holder[GROUP(p, me)] = me
			:: p == 1 && SEEN(2) == PACKED -> to = READY
			fi
		:: SEEN(p) == UNSENT -> to = READY
		:: else -> p = 0
		fi;
		d_step {
			if
			:: !p
			:: else ->
				count(); busy[me] = 1; g = (BLOCKS(SEEN(p)) -> GROUP(p, me) : 0);
				if
				:: !WRITE_FIRST && SEEN(p) == UNSENT -> file(TAIL, BIT(p))
				:: !CHANGE_FIRST && g -> open(g)
				:: else -> rewrite(to); p = 0; to = 0
				fi
			fi
		}
	}
#if !WRITE_FIRST || !CHANGE_FIRST
	d_step {
		if
		:: p && by[p] != other && (g -> BLOCKS(SEEN(p)) : SEEN(p) == UNSENT) ->
			rewrite(to); fresh = (g -> fresh : 0)
		:: else
		fi;
		g = (p -> 0 : g); p = 0; to = 0
	}
#endif
	if
	:: d_step { g -> if :: CHANGE_OPENS -> open(g) :: else fi; g = 0 }; announce()
	:: atomic { !g -> announce() }
	fi
}

/* broker_move_conversation and blockers_follow_move */
#define STREAM (SCENE == 4 -> BIT(1) | BIT(2) : BIT(3))
#define IS_BEING_CHANGED(m) (MOVABLE(m) && by[m] == other && was[m] != UNSENT)
inline move() {
	d_step { SCENE != 1 && ALLOWED && FREE(1) && FREE(2) && !mover &&
			!IS_BEING_CHANGED(1) && !IS_BEING_CHANGED(2) && !IS_BEING_CHANGED(3) ->
		count(); mover = me; holder[1] = me; holder[2] = me; busy[me] = 1;
		for (i : 1 .. 3) {
			if
			:: MOVE_RENAMES && MOVABLE(i) && BLOCKS(SEEN(i)) -> k = SEEN(i); write(i, k); g = home
			:: else
			fi
		}; skip
	}
	if :: d_step { g -> open(g); g = 0 }; announce() :: !g fi;
	atomic {
		fresh = (MOVE_ANNOUNCES -> STREAM & (BIT(seen_to + 1) - 1) : 0);
		file_or_fall_back(OPEN_TO(me), fresh)
	}
}

inline evict() {
	for (i : 0 .. 6) { marks[i] = 0 }
	marks[TAIL] = (EVICTION_REWINDS -> (SCENE == 1 -> 6 : (SCENE == 2 -> 10 : 14)) : marks[TAIL]);
	seen_to = 0; closed[1] = 0; closed[2] = 0; opened[other] = 0;
	if :: STAMP_EVICTION && pos[other] -> stale[other] = VOID :: else fi
}

/* NO STRANDING: whatever I could take is in a place that I may visit. */
inline check() {
	for (i : 1 .. 3) {
		found = SEEN(i) != READY;
		for (j : 1 .. 3) { found = found || (BLOCKS(SEEN(j)) && GROUP(j, me) == GROUP(i, me)) }
		for (j : 0 .. 7) { found = found || ((marks[j] & BIT(i)) && MAY_VISIT(j)) }
		assert(found)
	}; skip
}

proctype worker(byte me) {
	byte p, g, fresh; mtype to; bit blocked;

	do
	:: visit((me <= SLOW))
	:: atomic { visit((me > SLOW)) }
	:: change()
	:: move()
	:: d_step { busy[me] -> finish(true) }
	:: d_step { busy[me] -> finish(false) }
	:: d_step { ALLOWED -> count(); evict() }
	:: d_step { !busy[other] && !trying[other] -> check() }
	od
}

init {
	atomic {
		if
		:: SCENE == 4 -> was[1] = READY; was[2] = PACKED; was[3] = LEASED; home = 1
		:: else ->
			if :: was[1] = READY :: was[1] = LEASED :: was[1] = HELD fi;
			if :: was[2] = READY :: was[2] = UNSENT :: was[1] == READY -> was[2] = PACKED fi;
			if :: home = 1 :: home = 2 fi;
			if :: was[3] = READY :: was[3] = LEASED :: was[3] = UNSENT fi;
			if :: SCENE == 1 -> was[3] = GONE; home = 2 :: SCENE == 2 -> was[2] = GONE :: else fi
		fi;
		d_step {
			for (i : 1 .. 3) { if :: IN_LANE(was[i]) -> marks[TAIL] = marks[TAIL] | BIT(i) :: else fi }
			skip
		}
		run worker(1); run worker(2)
	}
}
