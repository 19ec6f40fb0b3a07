"""A folder of finished work, so that a killed build resumes and an unchanged one is quick."""

import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cache:
    folder: Path | None  # None keeps nothing

    def read(self, *key: object) -> bytes | None:
        if self.folder is None or not (path := self.folder / _file_name(key)).exists():
            return None
        return path.read_bytes()

    def write(self, content: bytes, *key: object) -> None:
        if self.folder is None:
            return
        path = self.folder / _file_name(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{uuid.uuid4().hex}")
        partial.write_bytes(content)
        partial.replace(path)


def _file_name(key: tuple[object, ...]) -> str:
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    return f"{digest[:2]}/{digest[2:]}"
