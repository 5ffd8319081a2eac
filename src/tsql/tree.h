/*
 * tree.h
 *	  A Transact-SQL script, as the parser leaves it for the runner.
 *
 * Most statements are the name of one of broker's SQL functions and a term for
 * each argument that they give.  Whatever can be refused without running
 * anything has been refused by the time that a tree exists.
 */
#ifndef BROKER_TSQL_TREE_H
#define BROKER_TSQL_TREE_H

#include "nodes/pg_list.h"

#define MAX_SCRIPT_BYTES (64 * 1024 * 1024)
#define MAX_NESTING 100

typedef struct Position
{
	int offset;
	int line; /* from 1; 0 for nowhere */
} Position;

typedef enum ScalarKind
{
	SCALAR_NULL,
	SCALAR_INTEGER,
	SCALAR_STRING,
	SCALAR_BINARY,
	SCALAR_UUID
} ScalarKind;

typedef struct Scalar
{
	ScalarKind kind;
	int length; /* in bytes, of an integer too */
	union
	{
		int64 integer;
		const char *data; /* a string is in the database's encoding, and ends in a NUL */
	};
} Scalar;

typedef enum DataKind
{
	DATA_OTHER, /* can be declared, but holds no value */
	DATA_BIT,
	DATA_INTEGER,
	DATA_STRING,
	DATA_XML,
	DATA_BINARY,
	DATA_UUID
} DataKind;

#define UNLIMITED_LENGTH PG_INT32_MAX

typedef struct DataType
{
	DataKind kind;
	int length; /* in characters for a string, and otherwise in bytes */
	bool is_padded;
} DataType;

typedef struct Variable
{
	const char *name;
	DataType type;
	int batch;
	const char *outline; /* of the text in it; see effects.c */

	/* While the script runs */
	Scalar value;
	int lost_at_line; /* of the skipped statement that would have set it, or 0 */
} Variable;

/* As written; the database and the schema may be NULL. */
typedef struct DottedName
{
	const char *database;
	const char *schema;
	const char *object;
	Position at;
} DottedName;

/* In the order of guard_views */
typedef enum GuardView
{
	GUARD_MESSAGE_TYPES,
	GUARD_CONTRACTS,
	GUARD_SERVICES,
	GUARD_ROUTES,
	GUARD_PRIORITIES,
	GUARD_COLLECTIONS,
	GUARD_NOTIFICATIONS,
	GUARD_QUEUES,
	GUARD_OBJECTS,
	GUARD_DATABASES,
	GUARD_VIEWS
} GuardView;

enum
{
	FINDS_QUEUE = 1,
	FINDS_TABLE = 2,
	FINDS_VIEW = 4,
	FINDS_ROUTINE = 8,
	FINDS_ANYTHING = 15
};

typedef struct Term Term;

/* The question whether an object exists.  Any of the terms may be NULL. */
typedef struct Guard
{
	GuardView view;
	int finds;
	Term *name;
	Term *schema;
	Term *path;	   /* schema and name in one string, as OBJECT_ID takes them */
	Term *parent;  /* the path of a notification's queue */
	Term *enabled; /* is_broker_enabled */
} Guard;

typedef enum TermKind
{
	/* Scalars */
	TERM_CONSTANT,
	TERM_VARIABLE,
	TERM_COLUMN,
	TERM_SUM,
	TERM_CAST,
	TERM_FUNCTION, /* means something only inside a guard */
	TERM_OTHER,	   /* valid Transact-SQL that is not evaluated */

	/* Only as arguments */
	TERM_LIST,
	TERM_OBJECT, /* a queue or a routine */
	TERM_ROLE,

	/* Conditions; only the first three are evaluated */
	TERM_AND,
	TERM_OR,
	TERM_GUARD,
	TERM_EQUALS /* its first operand equals one of the others */
} TermKind;

struct Term
{
	TermKind kind;
	bool negated; /* for a condition, or a contract that is dropped from a service */
	Position at;
	List *operands;
	union
	{
		Scalar constant;
		Variable *variable;
		DataType type;
		DottedName *name;
		Guard *guard;
	};
};

typedef struct Argument
{
	const char *name;
	Term *value; /* NULL asks for the default, even from an alter function */
} Argument;

typedef struct Assignment
{
	Variable *variable;
	Term *value;
} Assignment;

typedef enum StatementKind
{
	STATEMENT_SKIP,
	STATEMENT_BATCH,
	STATEMENT_BLOCK,
	STATEMENT_IF,
	STATEMENT_RETURN,
	STATEMENT_ABORT,
	STATEMENT_SET,
	STATEMENT_PRINT,

	/* Object definitions */
	STATEMENT_DEFINE, /* needs nothing but the call */
	STATEMENT_DEFINE_COLLECTION,
	STATEMENT_ALTER_QUEUE,
	STATEMENT_ALTER_SERVICE,
	STATEMENT_CREATE_NOTIFICATION,
	STATEMENT_DROP_NOTIFICATION,

	/* The other broker statements */
	STATEMENT_CALL,
	STATEMENT_SEND, /* or set a timer: what it brings about can be waited for */
	STATEMENT_RECEIVE,
	STATEMENT_GRANT
} StatementKind;

typedef struct Statement
{
	StatementKind kind;
	int repeats; /* of a batch */
	Position at;
	const char *skipped; /* what to call the statement, or the part of it, that does not run */
	const char *function;
	const char *database; /* that ALTER DATABASE names */
	List *arguments;
	List *assignments;
	Term *term; /* what IF tests or PRINT prints; a column that RECEIVE returns */
	List *body; /* for IF, one statement or two */

	/* The range of Script.assigned that it would have set, if it is skipped */
	int first_assigned;
	int end_assigned;
} Statement;

typedef struct Script
{
	const char *text;
	int length;
	List *batches;
	List *assigned; /* a Variable for each assignment, in order */

	/* The last column worked out, so that a script of one line takes linear time */
	int known_offset;
	int known_column;
} Script;

/* The columns of a queue (QUE-5) that broker.message lacks follow those that it has. */
typedef enum QueueColumn
{
	COLUMN_SERVICE_ID = 11,
	COLUMN_CONTRACT_ID,
	COLUMN_TYPE_ID,
	COLUMN_VALIDATION
} QueueColumn;

#endif
