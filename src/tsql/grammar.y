%{
/*
 * grammar.y
 *	  One statement that broker.execute runs, or the condition of one IF.
 *
 * The actions fill in parser->statement, under the argument names of broker's
 * SQL functions.  extent.c supplies the tokens and decides where they end.
 */
#include "postgres.h"

#include "errors.h"
#include "tsql/build.h"
#include "tsql/extent.h"
#include "tsql/guard.h"
#include "tsql/lexer.h"
#include "tsql/names.h"
#include "tsql/parser.h"
#include "tsql/report.h"
#include "tsql/terms.h"
#include "tsql/token.h"
#include "tsql/variables.h"

#define YYMALLOC palloc
#define YYFREE pfree
#define YYMAXDEPTH (10 * MAX_NESTING)

#define TEXT(token) token_text(&parser->lexer, &(token))
#define BARE_NAME(token) name_make((token).at, NULL, NULL, TEXT(token))
#define STRING(token, string) term_string((token).at, string)
#define FLAG(token, flag) term_integer((token).at, flag)
#define OTHER(token) term_make(TERM_OTHER, (token).at, NIL)
#define CALL(kind, function) build_call(parser, STATEMENT_##kind, function)
#define ARGUMENT(name, value) build_argument(parser, name, value)
#define OPTION(token, name, value) build_option(parser, &(token), name, value)
#define SKIP_PART(description) (parser->statement->skipped = (description))

/* A CAST without a length has this one, and a variable has 1. */
#define DEFAULT_CAST_LENGTH 30

static int tsql_lex(YYSTYPE *value, Parser *parser);
static void tsql_error(Parser *parser, const char *message);
%}

%define api.pure
%name-prefix "tsql_"
%parse-param {Parser *parser}
%lex-param {Parser *parser}
%token-table
%expect 0

%union
{
	Token token;
	Term *term;
	List *list;
	DottedName *name;
	struct Source *source;
}

%token <token> T_WORD T_QUOTED T_STRING T_BINARY T_INTEGER T_VARIABLE T_OTHER_VALUE
%token <token> T_SCOPE T_APPEND T_COMPOUND T_OPERATOR T_FUNCTION T_FAULT T_TOO_DEEP

/* lexer.c reads the keywords from these names, and relies on the order of the groups. */
%token T_FIRST_KEYWORD

/* Reserved */
%token <token> K_ADD K_ALTER K_AND K_ANY K_AS K_AUTHORIZATION K_BEGIN K_BY K_CASCADE K_CASE
	K_COLLATE K_CONVERT K_CREATE K_DATABASE K_DECLARE K_DEFAULT K_DROP K_END K_EXECUTE K_EXISTS
	K_FOR K_FROM K_GRANT K_IF K_IN K_INNER K_INTO K_IS K_JOIN K_NOT K_NULL K_OFF K_ON K_OPTION K_OR
	K_PRINT K_REVOKE K_SCHEMA K_SELECT K_SET K_TO K_TOP K_USE K_WAITFOR K_WHERE K_WITH

/* Keywords only before a parenthesis */
%token <token> K_CAST

/* Also names; each is listed again under "word" */
%token <token> K_ACTIVATION K_ADDRESS K_BROKER K_BROKER_INSTANCE K_BROKER_QUEUE_DISABLED K_CLEANUP
	K_COLLECTION K_CONTRACT K_CONTRACT_NAME K_CONVERSATION K_DESCRIPTION K_DIALOG K_EMPTY
	K_ENCRYPTION K_ERROR K_EVENT K_FAN_IN K_GET K_GROUP K_INITIATOR K_LIFETIME K_LOCAL_SERVICE_NAME
	K_MAX_QUEUE_READERS K_MESSAGE K_MIRROR_ADDRESS K_MOVE K_NONE K_NOTIFICATION K_OWNER
	K_POISON_MESSAGE_HANDLING K_PRIORITY K_PRIORITY_LEVEL K_PROCEDURE_NAME K_QUEUE
	K_QUEUE_ACTIVATION K_REBUILD K_RECEIVE K_RELATED_CONVERSATION K_RELATED_CONVERSATION_GROUP
	K_REMOTE_SERVICE_NAME K_REORGANIZE K_RETENTION K_ROUTE K_SELF K_SEND K_SENT K_SERVER K_SERVICE
	K_SERVICE_NAME K_STATUS K_TARGET K_TIMEOUT K_TIMER K_TYPE K_VALID_XML K_VALIDATION
	K_WELL_FORMED_XML K_XML

/* From here on the grammar sees plain words.  These help to find a statement's end. */
%token T_FIRST_UNPARSED
%token K_ALL K_CURSOR K_ELSE K_EXCEPT K_EXEC K_GO K_HAVING K_INTERSECT K_OUT K_OUTPUT K_STATISTICS
	K_TABLE K_THEN K_THROW K_UNION K_VALUES

/* Each of these begins a statement that is not run. */
%token T_FIRST_OPENER
%token K_BACKUP K_BREAK K_BULK K_CHECKPOINT K_CLOSE K_COMMIT K_CONTINUE K_DBCC K_DEALLOCATE K_DELETE
	K_DENY K_FETCH K_GOTO K_INSERT K_KILL K_MERGE K_OPEN K_RAISERROR K_READTEXT K_RECONFIGURE
	K_RESTORE K_RETURN K_REVERT K_ROLLBACK K_SAVE K_SETUSER K_SHUTDOWN K_TRUNCATE K_UPDATE
	K_UPDATETEXT K_WHILE K_WRITETEXT
%token T_LAST_KEYWORD

%type <token> word identifier permission_word type_length '(' '-' '*' '~'
%type <term> name object_name name_or_variable collection queue role switch poison_switch
%type <term> constant operand expression primary call condition
%type <list> names roles operands expressions optional_expressions sources
%type <name> dotted_name
%type <source> source

%left K_OR
%left K_AND
%right K_NOT
%left '+' '-' '*' T_OPERATOR
%right '~'
%left K_COLLATE

%%

statement:
	  message_type_statement | contract_statement | queue_statement | service_statement
	| route_statement | priority_statement | collection_statement | notification_statement
	| begin_dialog | send | reading | waitfor | end_conversation | move_conversation | timer
	| grant | revoke | declare | set
	| K_PRINT expression			{ CALL(PRINT, NULL); parser->statement->term = $2; }
	| K_USE identifier				{ parser->database_in_use = TEXT($2); }
	| K_IF condition				{ parser->statement->term = $2; }
	;

/* Objects */

defined_name:
	  name							{ ARGUMENT("name", $1); }
	;

authorization: /* empty */ | owner;

owner:
	  K_AUTHORIZATION identifier	{ if (!name_is_dbo(TEXT($2))) SKIP_PART("AUTHORIZATION"); }
	;

if_exists:
	  /* empty */
	| K_IF K_EXISTS					{ ARGUMENT("if_exists", FLAG($1, true)); }
	;

message_type_statement:
	  K_CREATE K_MESSAGE K_TYPE defined_name authorization optional_validation
									{ CALL(DEFINE, "create_message_type"); }
	| K_ALTER K_MESSAGE K_TYPE defined_name validation
									{ CALL(DEFINE, "alter_message_type"); }
	| K_DROP K_MESSAGE K_TYPE if_exists defined_name
									{ CALL(DEFINE, "drop_message_type"); }
	;

optional_validation: /* empty */ | validation | validation owner;

validation:
	  K_VALIDATION '=' K_NONE		{ ARGUMENT("validation", STRING($3, "none")); }
	| K_VALIDATION '=' K_EMPTY		{ ARGUMENT("validation", STRING($3, "empty")); }
	| K_VALIDATION '=' K_WELL_FORMED_XML
									{ ARGUMENT("validation", STRING($3, "well_formed_xml")); }
	| K_VALIDATION '=' K_VALID_XML K_WITH K_SCHEMA K_COLLECTION collection
		{
			ARGUMENT("validation", STRING($3, "valid_xml"));
			ARGUMENT("schema", $7);
		}
	;

contract_statement:
	  K_CREATE K_CONTRACT defined_name authorization '(' message_usages ')'
									{ CALL(DEFINE, "create_contract"); }
	| K_DROP K_CONTRACT if_exists defined_name
									{ CALL(DEFINE, "drop_contract"); }
	;

message_usages: message_usage | message_usages ',' message_usage;

message_usage:
	  object_name K_SENT K_BY K_INITIATOR	{ build_element(parser, "initiator", $1); }
	| object_name K_SENT K_BY K_TARGET		{ build_element(parser, "target", $1); }
	| object_name K_SENT K_BY K_ANY			{ build_element(parser, "either", $1); }
	;

queue_statement:
	  K_CREATE K_QUEUE defined_queue optional_queue_options optional_filegroup
		{
			CALL(DEFINE, "create_queue");
			if (statement_argument(parser->statement, "on_poison") == NULL)
				ARGUMENT("on_poison", STRING($1, "disable"));
		}
	| K_ALTER K_QUEUE defined_queue K_WITH queue_options
									{ CALL(ALTER_QUEUE, "alter_queue"); }
	| K_ALTER K_QUEUE defined_queue queue_upkeep
	| K_DROP K_QUEUE if_exists defined_queue
									{ CALL(DEFINE, "drop_queue"); }
	;

defined_queue:
	  queue							{ ARGUMENT("name", $1); }
	;

optional_filegroup: /* empty */ | K_ON object_name;

queue_upkeep:
	  K_REBUILD optional_hints		{ SKIP_PART("ALTER QUEUE REBUILD"); }
	| K_REORGANIZE optional_hints	{ SKIP_PART("ALTER QUEUE REORGANIZE"); }
	| K_MOVE K_TO object_name		{ SKIP_PART("ALTER QUEUE MOVE TO"); }
	;

optional_queue_options: /* empty */ | K_WITH queue_options;

queue_options: queue_option optional_comma | queue_options queue_option optional_comma;

queue_option:
	  K_STATUS '=' switch			{ OPTION($1, "enabled", $3); }
	| K_RETENTION '=' switch		{ OPTION($1, "retention", $3); }
	| K_POISON_MESSAGE_HANDLING '(' poison_switch ')'
		{ OPTION($1, "on_poison", STRING($1, $3->constant.integer ? "disable" : "ignore")); }
	| K_ACTIVATION '(' activation_options ')'
	| K_ACTIVATION '(' K_DROP ')'
		{
			OPTION($3, "activation", NULL);
			OPTION($3, "activation_enabled", NULL);
			OPTION($3, "max_readers", NULL);
			OPTION($3, "execute_as", NULL);
		}
	;

poison_switch:
	  /* empty */					{ $$ = FLAG(parser->extent.last, true); }
	| K_STATUS '=' switch			{ $$ = $3; }
	;

activation_options:
	  activation_option optional_comma
	| activation_options activation_option optional_comma
	;

activation_option:
	  K_STATUS '=' switch			{ OPTION($1, "activation_enabled", $3); }
	| K_MAX_QUEUE_READERS '=' operand
									{ OPTION($1, "max_readers", $3); }
	| K_PROCEDURE_NAME '=' dotted_name
		{ OPTION($1, "activation", term_named(TERM_OBJECT, $3)); }
	| K_EXECUTE K_AS K_OWNER		{ OPTION($1, "execute_as", NULL); }
	| K_EXECUTE K_AS K_SELF
		{ OPTION($1, "execute_as", term_named(TERM_ROLE, name_make($3.at, NULL, NULL, "dbo"))); }
	| K_EXECUTE K_AS T_STRING
		{ OPTION($1, "execute_as", term_named(TERM_ROLE, BARE_NAME($3))); }
	;

service_statement:
	  K_CREATE K_SERVICE defined_name authorization on_queue optional_contracts
									{ CALL(DEFINE, "create_service"); }
	| K_ALTER K_SERVICE defined_name service_changes
									{ CALL(ALTER_SERVICE, "alter_service"); }
	| K_DROP K_SERVICE if_exists defined_name
									{ CALL(DEFINE, "drop_service"); }
	;

on_queue:
	  K_ON K_QUEUE queue			{ ARGUMENT("queue", $3); }
	;

optional_contracts:
	  /* empty */
		{ ARGUMENT("contracts", term_make(TERM_LIST, parser->extent.last.at, NIL)); }
	| '(' names ')'					{ ARGUMENT("contracts", term_make(TERM_LIST, $1.at, $2)); }
	;

service_changes: on_queue | on_queue '(' contract_changes ')' | '(' contract_changes ')';

contract_changes: contract_change | contract_changes ',' contract_change;

contract_change:
	  K_ADD K_CONTRACT object_name	{ build_element(parser, "changes", $3); }
	| K_DROP K_CONTRACT object_name	{ $3->negated = true; build_element(parser, "changes", $3); }
	;

route_statement:
	  K_CREATE K_ROUTE name authorization K_WITH route_options
									{ build_route_name(parser, $3); CALL(DEFINE, "create_route"); }
	| K_ALTER K_ROUTE defined_name K_WITH route_options
									{ CALL(DEFINE, "alter_route"); }
	| K_DROP K_ROUTE if_exists defined_name
									{ CALL(DEFINE, "drop_route"); }
	;

route_options: route_option optional_comma | route_options route_option optional_comma;

route_option:
	  K_SERVICE_NAME '=' operand	{ OPTION($1, "service", $3); }
	| K_BROKER_INSTANCE '=' operand	{ OPTION($1, "broker_instance", $3); }
	| K_LIFETIME '=' operand		{ OPTION($1, "lifetime", $3); }
	| K_ADDRESS '=' operand			{ OPTION($1, "address", $3); }
	| K_MIRROR_ADDRESS '=' operand	{ SKIP_PART("MIRROR_ADDRESS"); }
	;

priority_statement:
	  K_CREATE K_BROKER K_PRIORITY defined_name K_FOR K_CONVERSATION priority_settings
									{ CALL(DEFINE, "create_priority"); }
	| K_ALTER K_BROKER K_PRIORITY defined_name K_FOR K_CONVERSATION priority_settings
									{ CALL(DEFINE, "alter_priority"); }
	| K_DROP K_BROKER K_PRIORITY if_exists defined_name
									{ CALL(DEFINE, "drop_priority"); }
	;

priority_settings: /* empty */ | K_SET '(' priority_options ')';

priority_options: /* empty */ | priority_options priority_option optional_comma;

priority_option:
	  K_CONTRACT_NAME '=' name_or_variable		{ OPTION($1, "contract", $3); }
	| K_CONTRACT_NAME '=' K_ANY					{ OPTION($1, "contract", NULL); }
	| K_LOCAL_SERVICE_NAME '=' name_or_variable	{ OPTION($1, "local_service", $3); }
	| K_LOCAL_SERVICE_NAME '=' K_ANY			{ OPTION($1, "local_service", NULL); }
	| K_REMOTE_SERVICE_NAME '=' name_or_variable
												{ OPTION($1, "remote_service", $3); }
	| K_REMOTE_SERVICE_NAME '=' K_ANY			{ OPTION($1, "remote_service", NULL); }
	| K_PRIORITY_LEVEL '=' operand				{ OPTION($1, "level", $3); }
	| K_PRIORITY_LEVEL '=' K_DEFAULT			{ OPTION($1, "level", NULL); }
	;

collection_statement:
	  K_CREATE K_XML K_SCHEMA K_COLLECTION defined_collection K_AS expression
		{ ARGUMENT("text", $7); CALL(DEFINE_COLLECTION, "create_xml_schema_collection"); }
	| K_ALTER K_XML K_SCHEMA K_COLLECTION defined_collection K_ADD expression
		{ ARGUMENT("text", $7); CALL(DEFINE_COLLECTION, "alter_xml_schema_collection"); }
	| K_DROP K_XML K_SCHEMA K_COLLECTION if_exists defined_collection
									{ CALL(DEFINE, "drop_xml_schema_collection"); }
	;

defined_collection:
	  collection					{ ARGUMENT("name", $1); }
	;

notification_statement:
	  K_CREATE K_EVENT K_NOTIFICATION defined_name on_queue optional_fan_in K_FOR events
	  K_TO K_SERVICE operand ',' operand
		{
			ARGUMENT("service", $11);
			ARGUMENT("instance", $13);
			CALL(CREATE_NOTIFICATION, "create_event_notification");
		}
	| K_CREATE K_EVENT K_NOTIFICATION defined_name on_other_scope
									{ SKIP_PART("CREATE EVENT NOTIFICATION"); }
	| K_DROP K_EVENT K_NOTIFICATION names on_queue
		{
			ARGUMENT("names", term_make(TERM_LIST, $1.at, $4));
			CALL(DROP_NOTIFICATION, "drop_event_notification");
		}
	| K_DROP K_EVENT K_NOTIFICATION names on_other_scope
									{ SKIP_PART("DROP EVENT NOTIFICATION"); }
	;

on_other_scope:
	  K_ON K_SERVER					{ extent_finish(parser); }
	| K_ON K_DATABASE				{ extent_finish(parser); }
	;

optional_fan_in: /* empty */ | K_WITH K_FAN_IN;

events: event | events ',' event;

event:
	  K_QUEUE_ACTIVATION		{ build_element(parser, "events", STRING($1, "queue_activation")); }
	| K_BROKER_QUEUE_DISABLED	{ build_element(parser, "events", STRING($1, "queue_disabled")); }
	;

/* Permissions.  Until SEND or RECEIVE is seen, a syntax error makes it somebody else's grant. */

grant:
	  K_GRANT permissions securable K_TO grantees optional_grant_option optional_grantor
									{ CALL(GRANT, "GRANT"); }
	;

revoke:
	  K_REVOKE optional_grant_option_for permissions securable from_or_to grantees
	  optional_cascade optional_grantor
									{ CALL(GRANT, "REVOKE"); }
	;

permissions: permission | permissions ',' permission;

permission:
	  permission_word				{ build_permission(parser, &$1); }
	| permission permission_word	{ build_permission(parser, &$2); }
	;

permission_word: word | K_SELECT | K_ALTER | K_EXECUTE;

securable:
	  K_ON queue					{ ARGUMENT("queue", $2); }
	| K_ON word T_SCOPE dotted_name
		{
			if ($2.kind == K_SERVICE)
				ARGUMENT("service", STRING($3, $4->object));
			else if ($2.kind == K_QUEUE || token_is(&parser->lexer, &$2, "OBJECT"))
				ARGUMENT("queue", term_named(TERM_OBJECT, $4));
		}
	| K_ON K_SCHEMA T_SCOPE name
	| /* empty */
	;

from_or_to: K_FROM | K_TO;

grantees:
	  roles		{ ARGUMENT("roles", term_make(TERM_LIST, parser->extent.last.at, $1)); }
	;

roles:
	  role							{ $$ = list_make1($1); }
	| roles ',' role				{ $$ = lappend($1, $3); }
	;

role:
	  identifier	{ $$ = term_named(TERM_ROLE, BARE_NAME($1)); }
	;

optional_grant_option:
	  /* empty */
	| K_WITH K_GRANT K_OPTION		{ ARGUMENT("grant_option", FLAG($1, true)); }
	;

optional_grant_option_for:
	  /* empty */
	| K_GRANT K_OPTION K_FOR		{ ARGUMENT("grant_option", FLAG($1, true)); }
	;

optional_cascade:
	  /* empty */
	| K_CASCADE						{ ARGUMENT("cascade", FLAG($1, true)); }
	;

optional_grantor: /* empty */ | K_AS identifier;

/* Conversations */

begin_dialog:
	  K_BEGIN K_DIALOG optional_conversation T_VARIABLE K_FROM K_SERVICE name_or_variable
	  K_TO K_SERVICE name_or_variable optional_instance optional_contract optional_dialog_options
		{
			build_result(parser, &$4);
			ARGUMENT("from_service", $7);
			ARGUMENT("to_service", $10);
			CALL(CALL, "begin_dialog");
		}
	;

optional_conversation: /* empty */ | K_CONVERSATION;

optional_instance:
	  /* empty */
	| ',' operand					{ ARGUMENT("broker_instance", $2); }
	;

optional_contract:
	  /* empty */
	| K_ON K_CONTRACT name_or_variable
									{ ARGUMENT("contract", $3); }
	;

optional_dialog_options: /* empty */ | K_WITH dialog_options;

dialog_options: dialog_option | dialog_options optional_comma dialog_option;

dialog_option:
	  K_RELATED_CONVERSATION '=' expression		{ OPTION($1, "related_conversation", $3); }
	| K_RELATED_CONVERSATION_GROUP '=' expression
												{ OPTION($1, "related_group", $3); }
	| K_LIFETIME '=' expression					{ OPTION($1, "lifetime", $3); }
	| K_ENCRYPTION '=' switch
	;

send:
	  K_SEND K_ON K_CONVERSATION recipients optional_message_type optional_body
	;

recipients:
	  operand						{ ARGUMENT("conversation", $1); CALL(SEND, "send"); }
	| '(' operands ')'
		{ ARGUMENT("conversations", term_make(TERM_LIST, $1.at, $2)); CALL(SEND, "multicast"); }
	;

optional_message_type:
	  /* empty */
	| K_MESSAGE K_TYPE name_or_variable
									{ ARGUMENT("message_type", $3); }
	;

optional_body:
	  /* empty */
	| '(' expression ')'			{ ARGUMENT("body", $2); }
	;

reading:
	  K_RECEIVE optional_top columns K_FROM queue optional_hints optional_into optional_filter
									{ ARGUMENT("queue", $5); CALL(RECEIVE, "receive"); }
	| K_GET K_CONVERSATION K_GROUP T_VARIABLE K_FROM queue
		{
			build_result(parser, &$4);
			ARGUMENT("queue", $6);
			CALL(RECEIVE, "get_conversation_group");
		}
	;

optional_top:
	  /* empty */
	| K_TOP '(' expression ')'		{ ARGUMENT("top", $3); }
	| K_TOP T_INTEGER				{ ARGUMENT("top", term_literal(parser, &$2)); }
	;

columns: column | columns ',' column;

column:
	  T_VARIABLE '=' expression		{ build_received(parser, &$1, $3); }
	| '*'							{ build_received(parser, NULL, OTHER($1)); }
	| expression optional_label		{ build_received(parser, NULL, $1); }
	| identifier '=' expression		{ build_received(parser, NULL, $3); }
	;

optional_label: /* empty */ | identifier | T_STRING | K_AS identifier | K_AS T_STRING;

optional_into:
	  /* empty */
	| K_INTO T_VARIABLE
		{
			if (!parser->ddl_only)
				script_error(parser->script, $1.at, ERRCODE_BROKER_SCRIPT_REFUSED,
							 "cannot run RECEIVE INTO a table variable",
							 "Leave out INTO, and broker.execute returns the messages.");
		}
	;

optional_filter:
	  /* empty */
	| K_WHERE receive_filter
	;

receive_filter:
	  name '=' expression			{ build_receive_filter(parser, $1, $3); }
	| operand '=' name				{ build_receive_filter(parser, $3, $1); }
	| '(' receive_filter ')'
	;

waitfor:
	  K_WAITFOR '(' reading ')'		{ ARGUMENT("wait", term_integer($1.at, -1)); }
	| K_WAITFOR '(' reading ')' optional_comma K_TIMEOUT expression
									{ ARGUMENT("wait", $7); }
	;

end_conversation:
	  K_END K_CONVERSATION expression ending
		{ ARGUMENT("conversation", $3); CALL(CALL, "end_conversation"); }
	;

ending:
	  /* empty */
	| K_WITH K_CLEANUP				{ ARGUMENT("cleanup", FLAG($2, true)); }
	| K_WITH K_ERROR '=' expression optional_comma K_DESCRIPTION '=' expression
									{ ARGUMENT("error_code", $4); ARGUMENT("description", $8); }
	;

move_conversation:
	  K_MOVE K_CONVERSATION expression K_TO expression
		{
			ARGUMENT("conversation", $3);
			ARGUMENT("to_group", $5);
			CALL(CALL, "move_conversation");
		}
	;

timer:
	  K_BEGIN K_CONVERSATION K_TIMER '(' expression ')' K_TIMEOUT '=' expression
		{
			ARGUMENT("conversation", $5);
			ARGUMENT("timeout", $9);
			CALL(SEND, "begin_conversation_timer");
		}
	;

/* Variables */

declare:
	  K_DECLARE declarations		{ CALL(SET, NULL); }
	;

declarations: declaration | declarations ',' declaration;

declaration:
	  T_VARIABLE optional_as dotted_name type_length
		{
			Variable *variable = variable_declare(parser, &$1, data_type(parser, $3, &$4, 1));

			build_assignment(parser, variable, term_make(TERM_CONSTANT, $1.at, NIL));
		}
	| T_VARIABLE optional_as dotted_name type_length '=' expression
		{
			Variable *variable = variable_declare(parser, &$1, data_type(parser, $3, &$4, 1));

			variable_note_assigned(parser, variable);
			build_assignment(parser, variable, $6);
		}
	;

/* The first token in the parentheses: a number, MAX, or the start of an XML type's collection */
type_length:
	  /* empty */					{ $$ = (Token){0}; }
	| '('		{ $$ = *lexer_peek(&parser->lexer, 0); extent_finish_parentheses(parser); }
	;

set:
	  K_SET T_VARIABLE '=' expression
		{ build_assignment(parser, variable_require(parser, &$2), $4); CALL(SET, NULL); }
	| K_SET T_VARIABLE T_APPEND expression
		{
			Term *old = term_variable(parser, &$2);

			build_assignment(parser, old->variable, term_join(TERM_SUM, old, $4));
			CALL(SET, NULL);
		}
	| K_SET T_VARIABLE T_COMPOUND expression
	| K_SET T_VARIABLE '=' identifier identifier K_FOR dotted_name	/* NEXT VALUE FOR */
	;

/* Expressions.  What is not evaluated is still read, so that it can be skipped or refused. */

constant:
	  T_STRING						{ $$ = term_literal(parser, &$1); }
	| T_BINARY						{ $$ = term_literal(parser, &$1); }
	| T_INTEGER						{ $$ = term_literal(parser, &$1); }
	| K_NULL						{ $$ = term_make(TERM_CONSTANT, $1.at, NIL); }
	;

operand:
	  constant
	| '-' T_INTEGER					{ $$ = term_negative($1.at, term_literal(parser, &$2)); }
	| T_VARIABLE					{ $$ = term_variable(parser, &$1); }
	;

operands:
	  operand						{ $$ = list_make1($1); }
	| operands ',' operand			{ $$ = lappend($1, $3); }
	;

expression:
	  primary
	| expression '+' expression			{ $$ = term_join(TERM_SUM, $1, $3); }
	| expression '-' expression			{ $$ = OTHER($2); }
	| expression '*' expression			{ $$ = OTHER($2); }
	| expression T_OPERATOR expression	{ $$ = OTHER($2); }
	| expression K_COLLATE T_WORD		{ $$ = $1; }
	| '+' expression %prec '~'			{ $$ = $2; }
	| '-' expression %prec '~'			{ $$ = term_negative($1.at, $2); }
	| '~' expression					{ $$ = OTHER($1); }
	;

primary:
	  constant
	| call
	| T_VARIABLE					{ $$ = term_variable(parser, &$1); }
	| T_OTHER_VALUE					{ $$ = OTHER($1); }
	| identifier	{ $$ = term_named(TERM_COLUMN, BARE_NAME($1)); }
	| identifier '.' identifier
					{ $$ = term_named(TERM_COLUMN, name_make($1.at, NULL, TEXT($1), TEXT($3))); }
	| '(' expression ')'			{ $$ = $2; }
	| '(' K_SELECT					{ $$ = OTHER($2); extent_finish_parentheses(parser); }
	| '(' K_WITH					{ $$ = OTHER($2); extent_finish_parentheses(parser); }
	| K_CASE						{ $$ = OTHER($1); extent_finish_case(parser); }
	| method_target '.' identifier unread_arguments
									{ $$ = OTHER($3); }
	;

method_target:
	  T_VARIABLE {} | call {} | identifier '.' identifier {}
	;

call:
	  K_CAST '(' expression K_AS dotted_name type_length ')'
		{ $$ = term_cast($1.at, $3, data_type(parser, $5, &$6, DEFAULT_CAST_LENGTH)); }
	| K_CONVERT '(' dotted_name type_length ',' expression ')'
		{ $$ = term_cast($1.at, $6, data_type(parser, $3, &$4, DEFAULT_CAST_LENGTH)); }
	| K_CONVERT '(' dotted_name type_length ',' expression ',' expression ')'
									{ $$ = OTHER($1); }
	| T_FUNCTION '(' optional_expressions ')'
		{
			$$ = term_named(TERM_FUNCTION, BARE_NAME($1));
			$$->operands = $3;
		}
	| identifier unread_arguments	{ $$ = OTHER($1); }
	| identifier '.' identifier unread_arguments
									{ $$ = OTHER($1); }
	;

unread_arguments:
	  '('							{ extent_finish_parentheses(parser); }
	;

optional_expressions:
	  /* empty */					{ $$ = NIL; }
	| expressions
	;

expressions:
	  expression					{ $$ = list_make1($1); }
	| expressions ',' expression	{ $$ = lappend($1, $3); }
	;

/* Conditions.  One that does not parse is one that we do not evaluate. */

condition:
	  condition K_OR condition		{ $$ = term_join(TERM_OR, $1, $3); }
	| condition K_AND condition		{ $$ = term_join(TERM_AND, $1, $3); }
	| K_NOT condition				{ $$ = $2; $$->negated = !$$->negated; }
	| '(' condition ')'				{ $$ = $2; }
	| expression '=' expression		{ $$ = term_make(TERM_EQUALS, $1->at, list_make2($1, $3)); }
	| expression K_IN '(' expressions ')'
									{ $$ = term_make(TERM_EQUALS, $1->at, lcons($1, $4)); }
	| expression K_IS K_NOT K_NULL	{ $$ = guard_from_null_test($1); }
	| expression K_IS K_NULL		{ $$ = guard_from_null_test($1); $$->negated = true; }
	| K_EXISTS '(' K_SELECT optional_first selected K_FROM sources K_WHERE condition ')'
									{ $$ = guard_from_query($1.at, $7, $9); }
	;

optional_first:
	  /* empty */
	| K_TOP T_INTEGER				{ if (strcmp(TEXT($2), "0") == 0) YYABORT; }
	| K_TOP '(' T_INTEGER ')'		{ if (strcmp(TEXT($3), "0") == 0) YYABORT; }
	;

/* No function, since an aggregate would make a row where there is none. */
selected: selected_item | selected ',' selected_item;

selected_item: '*' {} | constant {} | identifier {} | identifier '.' identifier {}
	| identifier '.' '*' {};

sources:
	  source						{ $$ = list_make1($1); }
	| sources ',' source			{ $$ = lappend($1, $3); }
	| sources join source K_ON condition
									{ $3->on = $5; $$ = lappend($1, $3); }
	;

join: K_JOIN | K_INNER K_JOIN;

source:
	  dotted_name source_hints
		{ $$ = tree_alloc(sizeof(Source)); $$->view = $1; $$->alias = $1->object; }
	| dotted_name optional_as identifier source_hints
		{ $$ = tree_alloc(sizeof(Source)); $$->view = $1; $$->alias = TEXT($3); }
	;

source_hints: optional_hints | unread_arguments;

/* Names and small words */

optional_hints: /* empty */ | K_WITH unread_arguments;

optional_as: /* empty */ | K_AS;

optional_comma: /* empty */ | ',';

switch:
	  K_ON							{ $$ = FLAG($1, true); }
	| K_OFF							{ $$ = FLAG($1, false); }
	;

queue:
	  dotted_name					{ $$ = term_named(TERM_OBJECT, $1); }
	;

collection:
	  dotted_name					{ $$ = STRING(*$1, name_of_collection($1)); }
	;

dotted_name:
	  identifier					{ $$ = BARE_NAME($1); }
	| identifier '.' identifier		{ $$ = name_make($1.at, NULL, TEXT($1), TEXT($3)); }
	| identifier '.' '.' identifier	{ $$ = name_make($1.at, TEXT($1), NULL, TEXT($4)); }
	| identifier '.' identifier '.' identifier
									{ $$ = name_make($1.at, TEXT($1), TEXT($3), TEXT($5)); }
	;

names:
	  object_name					{ $$ = list_make1($1); }
	| names ',' object_name			{ $$ = lappend($1, $3); }
	;

name_or_variable:
	  object_name
	| T_STRING						{ $$ = term_literal(parser, &$1); }
	| T_VARIABLE					{ $$ = term_variable(parser, &$1); }
	;

object_name:
	  name
	| K_DEFAULT						{ $$ = STRING($1, "DEFAULT"); }
	;

name:
	  identifier					{ $$ = STRING($1, TEXT($1)); }
	;

identifier: word | T_QUOTED;

word:
	  T_WORD | K_ACTIVATION | K_ADDRESS | K_BROKER | K_BROKER_INSTANCE | K_BROKER_QUEUE_DISABLED
	| K_CLEANUP | K_COLLECTION | K_CONTRACT | K_CONTRACT_NAME | K_CONVERSATION | K_DESCRIPTION
	| K_DIALOG | K_EMPTY | K_ENCRYPTION | K_ERROR | K_EVENT | K_FAN_IN | K_GET | K_GROUP
	| K_INITIATOR | K_LIFETIME | K_LOCAL_SERVICE_NAME | K_MAX_QUEUE_READERS | K_MESSAGE
	| K_MIRROR_ADDRESS | K_MOVE | K_NONE | K_NOTIFICATION | K_OWNER | K_POISON_MESSAGE_HANDLING
	| K_PRIORITY | K_PRIORITY_LEVEL | K_PROCEDURE_NAME | K_QUEUE | K_QUEUE_ACTIVATION | K_REBUILD
	| K_RECEIVE | K_RELATED_CONVERSATION | K_RELATED_CONVERSATION_GROUP | K_REMOTE_SERVICE_NAME
	| K_REORGANIZE | K_RETENTION | K_ROUTE | K_SELF | K_SEND | K_SENT | K_SERVER | K_SERVICE
	| K_SERVICE_NAME | K_STATUS | K_TARGET | K_TIMEOUT | K_TIMER | K_TYPE | K_VALID_XML
	| K_VALIDATION | K_WELL_FORMED_XML | K_XML
	;

%%

const char *
grammar_token_name(int kind)
{
	return yytname[YYTRANSLATE(kind)];
}

static int
tsql_lex(YYSTYPE *value, Parser *parser)
{
	static const char *const guard_functions[] = {"OBJECT_ID", "SCHEMA_ID", "SCHEMA_NAME",
												  "QUOTENAME", NULL};
	Lexer *lexer = &parser->lexer;
	Token token = extent_next(parser);

	value->token = token;
	parser->extent.has_ended = token.kind == 0;
	if (token.kind == T_QUOTED && token.length == strlen("[]"))
		return T_FAULT;
	if (token.kind > T_FIRST_UNPARSED || (token.kind == K_CAST && PEEK(lexer, 0) != '('))
		return T_WORD;
	if (token.kind == T_WORD && parser->extent.first.kind == K_IF && PEEK(lexer, 0) == '(' &&
		token_is_among(lexer, &token, guard_functions))
		return T_FUNCTION;
	return token.kind;
}

static void
tsql_error(Parser *parser, const char *message)
{
	const Extent *extent = &parser->extent;

	if (strcmp(message, "memory exhausted") == 0)
		script_too_deep(parser->script, extent->last.at);
	if (!parser->may_give_up)
		parser_syntax_error(parser,
							extent->has_ended ? lexer_peek(&parser->lexer, 0) : &extent->last);
}
