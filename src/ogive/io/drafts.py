"""Output that is still being written, under a hidden name, and that must not be left behind."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

#: Held while a draft is made or moved into place, so that neither is ever half done.
lock = RLock()

_drafts: set[Path] = set()


@contextmanager
def draft_in(folder: Path, *, is_folder: bool) -> Iterator[Path]:
    """A new, empty file or folder. It is removed after the block, unless it has been moved."""
    draft = folder / f".ogive-{os.urandom(6).hex()}.part"
    try:
        with lock:
            _drafts.add(draft)
            folder.mkdir(parents=True, exist_ok=True)
            draft.mkdir() if is_folder else draft.touch(exist_ok=False)
        yield draft
    finally:
        _remove(draft)
        _drafts.discard(draft)


def abandon() -> None:
    """Remove every draft, and let no other thread make or finish one. The process must then end."""
    lock.acquire()
    for draft in _drafts.copy():
        _remove(draft)


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
