/*
 * sleep.pml
 *	  A reader that finds nothing must not sleep through a row that it could take.  See README.md.
 *
 * One row of one key.  Transaction T posts it, acks the lease before it, takes it and rolls back,
 * or puts it back with a delay.  Reader 1 waits for it, in the line or outside.  Unlike in
 * window.pml, only readers find out that T has ended, each by its snapshot.
 *
 * SCENE  1: reader 2 waits as well.
 *        2: reader 2 tries once, and its transaction then stays open.
 *        3: as 2, but reader 1 asks for the group by name, with a timeout.
 */
#include "parts.pml"

#define T 3
mtype = { POST, ACK, TAKE, NACK, RUNNING, COMMITTED, ABORTED,
		  TAIL, OPEN, OPEN_TO_T, TAKEN_BY_T, AT_GATE };
mtype deed, fate = RUNNING;
bit done;					/* T has written */
bit lapsed;					/* the delay is over */
bit received;
byte holder;

mtype place;				/* of the row's bookmark, or 0 */
#define ASLEEP 4			/* the gate is open (0), open to a reader or T alone, or one of these */
#define TIMED 5
byte gate;

/* For each reader, whether a stamp or a count has changed since it read it */
bit stale[3], opened[3], moved[3], changed[3];
bit asleep[3], in_line[3];
byte last_asleep;
hidden byte i;

#define other (3 - me)
#define WAITS (me == 1 || SCENE == 1)
#define HAS_WORK(aborted) (place && (place != TAKEN_BY_T || aborted) && (place != AT_GATE || gate != ASLEEP))

/* wake_state.  Of those in the line, it calls one, and only if there may be work. */
inline wake(aborted) {
	changed[1] = 1; changed[2] = 1;
	i = (asleep[last_asleep] && in_line[last_asleep] -> last_asleep : (3 - last_asleep) % 3);
	if :: HAS_WORK(aborted) -> asleep[i] = 0 :: else fi;
	for (i : 1 .. 2) { if :: !in_line[i] -> asleep[i] = 0 :: else fi }; skip
}

/* group_lock and blockers_check, with a new snapshot */
inline meet_lock() { obstacle = holder }
inline find_blocker() {
	if
	:: obstacle
	:: else ->
		if
		:: deed == ACK && (!done || fate == ABORTED) -> obstacle = ASLEEP
		:: deed == ACK && done && fate == RUNNING -> obstacle = T
		:: deed == NACK && !lapsed -> obstacle = TIMED; has_timer = 1
		:: else
		fi
	fi
}

inline offer() {
	if :: WAITS -> meet_lock(); d_step { find_blocker() } :: else fi;
	if
	:: obstacle
	:: else ->
		d_step { meet_lock(); if :: !holder -> holder = me :: else fi }
		d_step { find_blocker() }
		if
		:: atomic { !obstacle -> received = 1; goto end }
		:: obstacle && holder != me
		:: holder == me && (obstacle || !WAITS) ->			/* or it has had enough */
			holder = 0;
			d_step { was_closed = gate != 0; gate = 0; opened[other] = 1 }
			d_step {
				if
				:: was_closed && GIVE_BACK_WAKES -> wake(false)
				:: !was_closed && GIVE_BACK_WAKES_NAMED && SCENE == 3 -> changed[1] = 1; asleep[1] = 0
				:: else
				fi;
				was_closed = 0
			}
			if :: !obstacle -> goto end :: else fi
		fi
	fi
}

/* report and file_passed */
inline report() {
	if
	:: goes == AT_GATE && obstacle && obstacle <= T &&
		(stale[me] -> DOUBT_IF_VOID : DOUBT_LOCK && opened[me]) -> in_doubt = 1
	:: else
	fi;
	if
	:: stale[me]
	:: else ->
		place = goes; stale[other] = 1;
		gate = (goes == AT_GATE && !opened[me] -> obstacle : 0);
		if :: goes != AT_GATE || obstacle <= T -> moved[other] = 1 :: else fi
	fi;
	goes = 0
}

#define AWAITS_T (place == OPEN_TO_T || place == TAKEN_BY_T || (place == AT_GATE && gate == T))
#define MAY_VISIT (place == OPEN || (place == AT_GATE && gate == 0))

inline walk() {
	d_step {												/* walk_begin */
		if
		:: gate == TIMED -> if :: lapsed -> gate = 0 :: else -> has_timer = 1 fi
		:: else
		fi;
		listed = (AWAITS_T -> (place == TAKEN_BY_T -> TAKEN_BY_T : OPEN_TO_T) : 0);
		moved[me] = 0; in_doubt = 0; past_tail = 0; past_bookmark = 0; obstacle = 0
	}
	seen = fate;											/* the snapshot, and walk_judge */
	do
	:: d_step {												/* walk_next */
			if
			:: seen != RUNNING && AWAITS_T && listed == (place == TAKEN_BY_T -> TAKEN_BY_T : OPEN_TO_T) ->
				if :: place == AT_GATE -> gate = 0 :: else -> place = OPEN fi
			:: else
			fi;
			listed = 0;
			if :: goes -> report() :: else fi;
			if
			:: place == TAIL && !past_tail -> past_tail = 1; goes = AT_GATE
			:: MAY_VISIT && !past_bookmark -> past_bookmark = 1; goes = AT_GATE
			:: else ->
				in_doubt = in_doubt || (COUNT_MOVES && moved[me]);
				has_timer = has_timer || (DUE_AT_END && gate == TIMED)
			fi;
			stale[me] = 0;
			opened[me] = opened[me] && obstacle				/* it remembers a stream's obstacle */
		}
		if
		:: !goes -> break
		:: else ->
			if
			:: (deed == POST || deed == NACK) && seen == RUNNING -> goes = OPEN_TO_T
			:: deed == TAKE && done && seen == RUNNING -> goes = TAKEN_BY_T
			:: else -> if :: !obstacle -> offer() :: else fi
			fi
		fi
	od
}

proctype reader(byte me) {
	mtype seen, listed, goes;
	byte obstacle;
	bit has_timer, in_doubt, past_tail, past_bookmark, was_closed;

	do
	:: d_step { changed[me] = 0; has_timer = 0 }			/* monitor_changes */
		if
		:: SCENE == 3 && me == 1 ->							/* dequeue_named */
			obstacle = 0;
			if :: (deed != POST && deed != NACK) || fate == COMMITTED -> offer() :: else fi
		:: else -> do :: walk(); if :: !in_doubt -> break :: else fi od
		fi;
		if :: !WAITS -> break :: else fi;
		if :: !CHANGES_FIRST -> changed[me] = 0 :: else fi;
		d_step {											/* monitor_sleep */
			if :: !changed[me] || !COUNT_CHANGES -> asleep[me] = 1; last_asleep = me :: else fi
		}
		d_step { !asleep[me] || (has_timer && lapsed) -> asleep[me] = 0 }
	od;
end: skip
}

proctype transaction() {
	if
	:: deed == TAKE -> atomic { !holder && !received -> holder = T }; done = 1
	:: deed == ACK -> done = 1; d_step { gate = 0; opened[1] = 1; opened[2] = 1 }
	:: else -> if :: place = TAIL :: place = OPEN_TO_T fi
	fi;
	atomic {
		if :: deed != TAKE -> fate = COMMITTED :: deed == TAKE || deed == ACK -> fate = ABORTED fi;
		if :: holder == T -> holder = 0 :: else fi
	}
	d_step { wake((fate == ABORTED)) }
}

init {
	atomic {
		if :: deed = POST :: deed = NACK :: deed = ACK; place = TAIL :: deed = TAKE; place = TAIL fi;
		if :: in_line[1] = 0 :: SCENE != 3 -> in_line[1] = 1 fi;
		if :: in_line[2] = 0 :: SCENE == 1 -> in_line[2] = 1 fi;
		run reader(1); run reader(2); run transaction()
	}
	if :: deed == NACK -> lapsed = 1 :: else fi;

	/* NO SLEEPING THROUGH WORK: once nothing more can happen, the row is taken or blocked. */
	timeout -> assert(received || (deed == ACK && fate == ABORTED))
}
