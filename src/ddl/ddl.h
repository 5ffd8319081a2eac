/*
 * ddl.h
 *	  Creating, altering and dropping objects.
 */
#ifndef BROKER_DDL_H
#define BROKER_DDL_H

#include "catalog/definitions.h"

/* What is particular to one kind of object.  Any hook may be NULL; old is NULL for a new object. */
typedef struct Kind
{
	TableId table;
	const char *create_function;
	int options; /* how many columns after the name are its create function's arguments */

	/* Raises unless the caller may create the object, or with a row change it. */
	void (*check_right)(const Row *row);

	/* Checks the options, locks what they refer to, and gives them their stored form. */
	void (*prepare)(Row *row, const Row *old);
	void (*after_write)(const Row *row, const Row *old);
	void (*before_drop)(const Row *row, bool cascade);
} Kind;

#define DDL_FUNCTION(name, action, kind) \
	PG_FUNCTION_INFO_V1(broker_##name); \
	Datum broker_##name(PG_FUNCTION_ARGS) \
	{ \
		action(&(kind), fcinfo); \
		PG_RETURN_VOID(); \
	} \
	extern int no_such_variable

#define OPTION_STRING(row, column) \
	((row)->nulls[column] ? NULL : TextDatumGetCString((row)->values[column]))

extern const Kind contract_kind;
extern const Kind queue_kind;
extern const Kind service_kind;
extern const Kind topic_kind;
extern const Kind subscription_kind;
extern const Kind priority_kind;
extern const Kind notification_kind;

/* object.c */
extern void object_create(const Kind *kind, FunctionCallInfo fcinfo);
extern void object_alter(const Kind *kind, FunctionCallInfo fcinfo);
extern void object_drop(const Kind *kind, FunctionCallInfo fcinfo);
extern void object_read_options(const Kind *kind, FunctionCallInfo fcinfo, Row *row);
extern void object_report_exists(const Kind *kind, FunctionCallInfo fcinfo, Row *wanted,
								 const Row *existing);
extern void object_insert(const Kind *kind, Row *row);
extern void object_update(const Kind *kind, FunctionCallInfo fcinfo, const Row *old);
extern void object_remove(const Kind *kind, const Row *row, bool cascade);
extern void object_report_missing(TableId table, const char *name, bool if_exists);

extern bool option_changed(const Row *row, const Row *old, TableId table, int column);
extern int option_choice(Row *row, int column, const char *const *names, const char *option);
extern List *option_names(const Row *row, int column, const char *option);

/* owner.c */
extern void check_may_create(void);
extern void check_owner_column(TableId table, const Row *row);
extern void owner_reassign(Oid from, Oid to);

/* reference.c */
extern bool object_lock(TableId table, Datum name, LockTupleMode mode, Row *row);
extern void object_await_creation(TableId table, Datum name);
extern void object_refer(TableId table, const char *name);
extern int compare_names(const ListCell *a, const ListCell *b);
extern void refer_to_each_once(TableId table, List *names);
extern const Queue *object_refer_to_queue(Oid relation);
extern List *objects_referring(TableId table, int column, Datum name);
extern void drop_referrers(const Kind *kind, int column, TableId table, const Row *row,
						   bool cascade);
extern pg_noreturn void report_in_use(TableId table, const Row *row, const char *detail);
extern const char *object_name(TableId table, const Row *row);

/* relation.c */
extern void run_sql_as(Oid role, const char *sql);
extern Oid relation_creation_schema(const char *noun, RangeVar *name, Oid *existing);
extern Oid relation_create_view(Oid schema, const char *name, const char *query);
extern void relation_drop(Oid relation, DropBehavior behavior, int flags);

/* rename.c */
extern List *routines_note(const Node *statement);
extern void routines_follow(const List *followed);

/* dropped.c */
extern const char *dropped_view_name; /* for errors, while the rest of its queue is removed */

/* topic.c */
extern const Service *find_topic(const char *name, bool missing_ok);

/* queue_options.c */
extern void queue_check_options(Row *row, const Row *old, Oid schema);

/* service.c */
extern void drop_what_awaits_posts(const Row *row, bool cascade);
extern void service_forget_contract(Row *service, Datum contract);

/* instance.c */
extern void instance_forget_default_route(void);
extern void instance_adopt_if_unused(void);
extern bool instance_lock_out_dialogs(void);

#endif
