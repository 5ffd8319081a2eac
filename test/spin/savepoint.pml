/*
 * savepoint.pml
 *	  What waits for a subtransaction is let go when that rolls back.  See README.md.
 *
 * One transaction makes, releases and rolls back savepoints, which get their ids as PostgreSQL's
 * do: when they first write, and after their parents.  It takes rows, whose bookmarks go to a
 * "taken" place, and writes a blocker, whose gate is then blocked.  Its own walks relabel those
 * (walk_judge), and another reader's walks ask after them, in two steps.
 */
#include "parts.pml"

#define XIDS 5
#define DEPTH 4
#define THINGS 3
#define GATE 0				/* the other things are rows */
#define DROPPED 255

mtype = { RUNNING, RELEASED, COMMITTED, ABORTED };
mtype status[XIDS + 1];
byte parent[XIDS + 1], xids;
byte stack[DEPTH], depth = 1;	/* each level's id, or 0 */
byte doer[THINGS];			/* who has taken the row, or written the blocker */
byte label[THINGS];			/* whom the bookmark or gate waits for; 0 if it is open */
hidden byte i, a, b, newest;

#define IS_MINE(x) ((x) && (x) != DROPPED && (status[x] == RUNNING || status[x] == RELEASED))
#define IS_UNDONE(t) (!doer[t] || status[doer[t]] == ABORTED)

inline act(t) {
	for (i : 0 .. depth - 1) {
		if
		:: !stack[i] && xids < XIDS ->
			xids++; stack[i] = xids; status[xids] = RUNNING; parent[xids] = (i -> stack[i - 1] : 0)
		:: else
		fi
	}
	if
	:: stack[depth - 1] -> doer[t] = stack[depth - 1]; label[t] = (FILE_UNDER_SAVEPOINT -> doer[t] : 1)
	:: else
	fi
}

/* Any id that is newer than a running one is its descendant. */
inline leave(outcome) {
	depth--;
	for (i : 1 .. xids) {
		if :: stack[depth] && i >= stack[depth] && status[i] != ABORTED -> status[i] = outcome :: else fi
	}
	stack[depth] = 0
}

/* walk_judge, common_ancestor and apply_fates */
inline relabel() {
	newest = 0;
	for (i : 0 .. THINGS - 1) { if :: IS_MINE(label[i]) && label[i] > newest -> newest = label[i] :: else fi }
	for (i : 0 .. THINGS - 1) {
		if
		:: IS_MINE(label[i]) ->
			a = label[i]; b = newest;
			do :: a > b -> a = parent[a] :: b > a -> b = parent[b] :: else -> break od;
			label[i] = (HEIR_IS_ANCESTOR || a == newest -> a : 1)
		:: else
		fi
	}; skip
}

active proctype transaction() {
	do
	:: d_step { depth && depth < DEPTH -> depth++ }
	:: d_step { depth -> leave((depth -> RELEASED : COMMITTED)) }
	:: d_step { depth -> leave(ABORTED) }
	:: d_step { depth && IS_UNDONE(0) -> act(0) }
	:: d_step { depth && IS_UNDONE(1) -> act(1) }
	:: d_step { depth && IS_UNDONE(2) -> act(2) }
	:: d_step { depth -> relabel() }
	od
}

active proctype reader() {
	byte xid; mtype fate;

	do
	:: atomic {
			if :: xid = label[0] :: xid = label[1] :: xid = label[2] fi;
			xid = (xid == DROPPED -> 0 : xid); fate = status[xid];
			fate = (fate == RELEASED && !RELEASE_IS_NO_COMMIT -> COMMITTED : fate)
		}
		d_step {
			for (i : 0 .. THINGS - 1) {
				if
				:: label[i] == xid && (fate == COMMITTED || fate == ABORTED) ->
					label[i] = (fate == COMMITTED && i != GATE -> DROPPED : 0)
				:: else
				fi;

				/* NO STRANDING: what has been undone is open, or will be for the next walk. */
				assert(!IS_UNDONE(i) || !label[i] || (label[i] != DROPPED && status[label[i]] == ABORTED))
			}
			xid = 0; fate = 0
		}
	od
}
