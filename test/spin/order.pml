/*
 * order.pml
 *	  One walk offers every row that is open to it, by priority and then by age.  See README.md.
 *
 * It tries every window of three streams' bookmarks and four rows.  A bookmark has one of two
 * priorities, and is open to all, open to the reader's transaction, or at an open gate.  It may
 * start before its first row, as after a move, or a visit that ended with a stride.  Its number is
 * its stamp.  The reader takes all that it is offered.
 */
#include "parts.pml"

#define ROWS 4
#define TO_ALL 0
#define TO_ME 1
#define AT_GATE 2
#define NONE 255
byte place[4], level[4], from[4];	/* level is the priority; from is NONE once freed */
byte under[ROWS + 1];					/* each row's bookmark, or 0 */

hidden byte b, p, x, best, first, rival, frontier, rank, best_rank, gate_rank, last;

/* by_place: the lowest comes first.  A gate's own stamp is older than its bookmarks'. */
#define RANK(m, stamp) (1 + (1 - level[m]) * 64 + from[m] * 4 + 3 - (stamp))
#define WITHOUT_STAMP(r) (((r) - 1) / 4)

inline find_first(where, after) {
	first = 0;
	for (b : 1 .. 3) {
		if
		:: place[b] == where && from[b] != NONE && RANK(b, b) > after &&
			(!first || RANK(b, b) < RANK(first, first)) -> first = b
		:: else
		fi
	}; skip
}

/* rank_gate */
inline rank_gate() {
	find_first(AT_GATE, 0);
	gate_rank = (first -> RANK(first, (GATE_HAS_STAMP -> first : 0)) : 0)
}

/* consider_kind and consider */
inline choose() {
	best = 0;
	for (x : TO_ALL .. AT_GATE) {
		find_first(x, (x == AT_GATE -> 0 : frontier));
		rank = (x == AT_GATE -> gate_rank : RANK(first, first));
		if
		:: first && rank > frontier && (!best ||
			(x == TO_ME && !TIES_BY_STAMP -> WITHOUT_STAMP(rank) < WITHOUT_STAMP(best_rank)
										   : rank < best_rank)) -> best = first; best_rank = rank
		:: else
		fi
	}; skip
}

/* note_follower, visit_range and window_advance */
inline visit() {
	rival = NONE;
	for (b : 1 .. 3) {
		if
		:: STOP_AT_RIVAL && b != best && level[b] == level[best] && from[b] < rival &&
			RANK(b, b) > frontier && (RIVAL_AT_GATE || place[b] != AT_GATE || place[best] != AT_GATE) ->
			rival = from[b]
		:: else
		fi
	}
	frontier = best_rank;
	from[best] = NONE;
	for (p : 1 .. ROWS) {
		if
		:: under[p] == best && p <= rival ->
			assert((1 - level[best]) * 64 + p > last);	/* BEST FIRST */
			last = (1 - level[best]) * 64 + p; under[p] = 0
		:: under[p] == best && p > rival && from[best] == NONE -> from[best] = p
		:: else
		fi
	}
	if :: RANK_GATE -> rank_gate() :: else fi
}

init {
	byte n;

	atomic {
		for (n : 1 .. 3) {
			if :: place[n] = TO_ALL :: place[n] = TO_ME :: place[n] = AT_GATE fi;
			if :: level[n] = 0 :: level[n] = 1 fi;
			if :: from[n] = 1 :: from[n] = 2 :: from[n] = 3 :: from[n] = 4 fi
		}
		for (n : 1 .. ROWS) {
			if
			:: skip
			:: from[1] <= n -> under[n] = 1
			:: from[2] <= n -> under[n] = 2
			:: from[3] <= n -> under[n] = 3
			fi
		}
		d_step {
			frontier = 0; last = 0;
			rank_gate();
			do :: choose(); if :: best -> visit() :: else -> break fi od;
			for (p : 1 .. ROWS) { assert(!under[p]) }		/* NONE MISSED */
			skip
		}
	}
}
