"""Running programs as the throwaway servers' user, in that user's private directory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def workplace() -> Iterator[tuple[Path, dict[str, Any]]]:
    """Gives a new directory, and the arguments that make a subprocess work there."""
    home = Path(os.environ["PGHOST"])
    owner = home.stat()
    with tempfile.TemporaryDirectory(dir=home) as directory:
        arguments: dict[str, Any] = {"cwd": directory}
        if os.geteuid() == 0:
            os.chown(directory, owner.st_uid, owner.st_gid)
            arguments |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        yield Path(directory), arguments
