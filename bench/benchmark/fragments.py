"""SQL files made of named fragments, which refer to one another as {name}."""

import re
from collections.abc import Mapping
from pathlib import Path

Fragments = dict[str, str]


def load(path: Path) -> Fragments:
    """Split a file at its "-- name:" lines, dropping whole-line comments."""
    _preamble, *parts = re.split(r"^-- name: ([\w.]+)\n", path.read_text(), flags=re.MULTILINE)
    return {
        name: re.sub(r"^\s*--.*\n", "", text, flags=re.MULTILINE).strip()
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    }


def beside(module_file: str) -> Fragments:
    """Load the SQL file that is named like a Python module."""
    return load(Path(module_file).with_suffix(".sql"))


def expand(text: str, values: Mapping[str, object]) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: expand(str(values[match[1]]), values), text)
