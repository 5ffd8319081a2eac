"""A Transact-SQL script, against the same function calls written out in PL/pgSQL."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ..cases import (
    Case,
    against_itself,
    at_most,
)
from ..contenders import DIALOG
from ..database import BODY_BYTES, fresh_queue
from ..plan import Plan

BODY = "x" * BODY_BYTES


class Language(NamedTuple):
    """Statements, and what goes around them."""

    opening: str
    closing: str
    begin: str
    send: str
    receive: str


TSQL = Language(
    "SELECT broker.execute($$DECLARE @h uniqueidentifier, @body varbinary(max);",
    "$$)",
    "BEGIN DIALOG @h FROM SERVICE dialog_client TO SERVICE 'dialog';",
    f"SEND ON CONVERSATION @h (N'{BODY}');",
    "RECEIVE TOP (1) @body = message_body FROM dialog_queue;",
)
PLPGSQL = Language(
    "DO $$DECLARE h uuid; body bytea; BEGIN",
    "END$$",
    "h := broker.begin_dialog('dialog_client', 'dialog');",
    f"PERFORM broker.send(h, '{BODY}'::text);",
    "SELECT message_body INTO body FROM broker.receive('dialog_queue');",
)


def sends(count: int, language: Language) -> list[str]:
    return [language.begin] + [language.send] * (count - 1)


def dialogs(count: int, language: Language) -> list[str]:
    return [language.begin, language.send, language.send, language.receive] * (count // 4)


def milliseconds(scripts: dict[Language, list[str]], language: Language) -> float:
    sql = "\n".join([language.opening, *scripts[language], language.closing])
    with fresh_queue(DIALOG, durable=False) as queue:
        return queue.session.seconds(sql) * 1e3


def run(plan: Plan) -> Iterator[Case]:
    count = plan.size(10_000)
    for shape, statements in (("sends", sends), ("begins, sends and receives", dialogs)):
        scripts = {language: statements(count, language) for language in (TSQL, PLPGSQL)}
        times = plan.medians(scripts, partial(milliseconds, scripts))
        work = f"a script of {count:,} {shape}"
        pair = {DIALOG: (times[PLPGSQL], times[TSQL])}
        yield against_itself(work, pair, "ms", at_most(1.2, "the calls"))
