/*
 * evaluate.c
 *	  The values of terms, and of variables.
 *
 * A variable is "lost" from when a skipped statement would have set it until
 * something else does.  Copying it loses the copy, and any other use is refused.
 */
#include "postgres.h"

#include "catalog/cache.h"
#include "errors.h"
#include "message/output.h"
#include "tsql/evaluate.h"
#include "tsql/names.h"
#include "tsql/report.h"
#include "tsql/scalar.h"
#include "tsql/terms.h"

StaticAssertDecl(COLUMN_SERVICE_ID == MESSAGE_ENQUEUED_AT + 1, "queue_columns is out of step");

static Scalar
stored_column(const Run *run, int column)
{
	Assert(run->row != NULL);

	bool is_null;
	Datum value = slot_getattr(run->row, column + 1, &is_null);

	return scalar_from_datum(value, is_null,
							 TupleDescAttr(run->row->tts_tupleDescriptor, column)->atttypid);
}

/* QUE-5 */
static Scalar
received_column(const Run *run, int column)
{
	static const char *const validation_codes[] = {[VALIDATE_NONE] = "N",
												   [VALIDATE_EMPTY] = "E",
												   [VALIDATE_WELL_FORMED_XML] = "X",
												   [VALIDATE_JSON] = "J",
												   [VALIDATE_VALID_XML] = "X"};

	if (column < COLUMN_SERVICE_ID)
		return stored_column(run, column);

	bool of_service = column == COLUMN_SERVICE_ID;
	bool of_contract = column == COLUMN_CONTRACT_ID;
	Scalar name = stored_column(run, of_service	   ? MESSAGE_SERVICE
									 : of_contract ? MESSAGE_CONTRACT
												   : MESSAGE_TYPE);
	TableId table = of_service ? TABLE_SERVICE : of_contract ? TABLE_CONTRACT : TABLE_MESSAGE_TYPE;
	const Named *object = name.kind == SCALAR_NULL ? NULL : catalog_by_name(table, name.data);

	if (object == NULL)
		return (Scalar){SCALAR_NULL};
	if (column == COLUMN_VALIDATION)
		return (Scalar){SCALAR_STRING, 1,
						.data = validation_codes[((const MessageType *) object)->validation]};
	return (Scalar){SCALAR_INTEGER, sizeof(int32), .integer = object->id};
}

static Scalar
read_variable(Run *run, const Term *term)
{
	const Variable *variable = term->variable;

	if (variable->lost_at_line != 0)
		script_error(run->script, term->at, ERRCODE_BROKER_SCRIPT_LOST_VARIABLE,
					 psprintf("cannot use variable %s", variable->name),
					 psprintf("Its value comes from the statement at line %d, which is not "
							  "evaluated. Set it with a literal, or port the script to PL/pgSQL.",
							  variable->lost_at_line));
	return variable->value;
}

/* From left to right: strings and bytes are joined, until an integer turns it into a sum. */
static Scalar
evaluate_sum(Run *run, const Term *sum)
{
	Scalar result = evaluate(run, linitial(sum->operands));
	StringInfoData joined = {0};
	ListCell *cell;

	for_each_from (cell, sum->operands, 1)
	{
		const Term *term = lfirst(cell);
		Scalar next = evaluate(run, term);

		if (result.kind == SCALAR_NULL || next.kind == SCALAR_NULL)
			result = (Scalar){SCALAR_NULL};
		else if (result.kind == SCALAR_INTEGER || next.kind == SCALAR_INTEGER)
			result = scalar_add_integers(run, term->at, result, next);
		else if (result.kind != next.kind || next.kind == SCALAR_UUID)
			script_error(
				run->script, term->at, ERRCODE_DATATYPE_MISMATCH,
				psprintf("cannot add %s to %s", scalar_nouns[next.kind], scalar_nouns[result.kind]),
				"Use CAST.");
		else
		{
			if (joined.data == NULL)
			{
				initStringInfo(&joined);
				appendBinaryStringInfo(&joined, result.data, result.length);
			}
			appendBinaryStringInfo(&joined, next.data, next.length);
			result = (Scalar){next.kind, joined.len, .data = joined.data};
		}
	}
	return result;
}

/* The result may point into a variable. */
Scalar
evaluate(Run *run, const Term *term)
{
	switch (term->kind)
	{
		case TERM_CONSTANT:
			return term->constant;
		case TERM_VARIABLE:
			return read_variable(run, term);
		case TERM_COLUMN:
			return received_column(run, queue_column(term->name->object));
		case TERM_SUM:
			return evaluate_sum(run, term);
		case TERM_CAST:
			return scalar_cast(run, term->at, evaluate(run, linitial(term->operands)), term->type);
		default:
			elog(ERROR, "cannot evaluate a term of kind %d", term->kind);
	}
}

Scalar
evaluate_as(Run *run, const Term *term, DataKind kind)
{
	DataType type = {kind, kind == DATA_INTEGER ? sizeof(int32) : UNLIMITED_LENGTH};

	return scalar_cast(run, term->at, evaluate(run, term), type);
}

/* To a function, null would mean "left out". */
Scalar
evaluate_required(Run *run, const Term *term, DataKind kind)
{
	Scalar value = evaluate_as(run, term, kind);

	if (value.kind == SCALAR_NULL)
		script_error(run->script, term->at, ERRCODE_NULL_VALUE_NOT_ALLOWED,
					 psprintf("%s cannot be null",
							  term->kind == TERM_VARIABLE ? term->variable->name : "the value"),
					 NULL);
	return value;
}

static bool
has_data(Scalar value)
{
	return value.kind != SCALAR_NULL && value.kind != SCALAR_INTEGER;
}

void
variable_store(Run *run, Variable *variable, Scalar value)
{
	value = scalar_cast(run, run->statement->at, value, variable->type);
	if (has_data(value))
	{
		char *copy = MemoryContextAlloc(run->lasting, value.length + 1);

		copy[value.length] = '\0';
		value.data = memcpy(copy, value.data, value.length);
	}
	if (has_data(variable->value))
		pfree(unconstify(char *, variable->value.data));
	variable->value = value;
	variable->lost_at_line = 0;
}

static bool
reads_lost_variable(const Term *term)
{
	ListCell *cell;

	foreach (cell, term->operands)
		if (reads_lost_variable(lfirst(cell)))
			return true;
	return term->kind == TERM_VARIABLE && term->variable->lost_at_line != 0;
}

/* Returns false if the value cannot be had, which loses the variable. */
bool
run_assignment(Run *run, const Assignment *assignment)
{
	Variable *variable = assignment->variable;
	const Term *term = assignment->value;
	bool is_null = term->kind == TERM_CONSTANT && term->constant.kind == SCALAR_NULL;

	if ((variable->type.kind == DATA_OTHER && !is_null) ||
		term_unevaluated(term, run->row != NULL) != NULL || reads_lost_variable(term))
	{
		variable->lost_at_line = run->statement->at.line;
		return false;
	}
	variable_store(run, variable, evaluate(run, term));
	return true;
}
