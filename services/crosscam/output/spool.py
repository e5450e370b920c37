import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec


class Spool:
    """A list of records in a temporary file, so that memory does not grow with the length of a run."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def append(self, record: object) -> None:
        data = msgspec.msgpack.encode(record)
        self._file.write(len(data).to_bytes(4) + data)

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        while size := self._file.read(4):
            yield msgspec.msgpack.decode(self._file.read(int.from_bytes(size)))

    def close(self) -> None:
        self._file.close()
