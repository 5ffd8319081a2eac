"""The types of body, with the SQL that makes, converts and reads each."""

from typing import NamedTuple


class BodyType(NamedTuple):
    """Its fields are fragments. The defaults suit a type that is cast to and from text."""

    type: str
    make: str  # from the number n, and "filler", which is twice as long as the body should be
    read: str = "octet_length({payload}::text || '')"  # a length alone would not fetch the value
    from_bytea: str = "broker.as_text({stored})"
    to_text: str = "{body}::text"
    to_text_array: str = "bodies::text[]"
    from_text: str = "{stored}::{type}"
    to_json: str = "to_jsonb({to_text})"
    to_json_array: str = "ARRAY(SELECT to_jsonb(unnest({to_text_array})))"
    from_json: str = "({stored} ->> 0)::{type}"


TEXT = BodyType("text", "left(filler, {body_bytes})")
JSONB = BodyType(
    "jsonb",
    "jsonb_build_object('id', n, 'paid', true, 'note', left(filler, {body_bytes} - 36))",
    read="octet_length({payload} ->> 'note')",
    from_bytea="broker.as_json({stored})",
    to_json="{body}",
    to_json_array="bodies",
    from_json="{stored}",
)
XML = BodyType(
    "xml",
    "xmlelement(NAME order, xmlelement(NAME note, left(filler, {body_bytes} - 28)))",
    from_bytea="broker.as_xml({stored})",
)
BYTEA = BodyType(
    "bytea",
    "decode(filler, 'hex')",
    read="octet_length({payload} || ''::bytea)",
    from_bytea="{stored}",
    to_text="encode({body}, 'base64')",
    to_text_array="ARRAY(SELECT {to_text} FROM unnest(bodies) AS body)",
    from_text="decode({stored}, 'base64')",
    from_json="decode({stored} ->> 0, 'base64')",
)
