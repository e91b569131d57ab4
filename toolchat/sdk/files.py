"""Writes files atomically."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """Write a file all at once or not at all, keeping its mode, owner and extended attributes."""
    # A rename would replace a read-only file without complaint.
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".toolchat-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                _copy_ownership(path, temporary)
                shutil.copystat(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.utime(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_ownership(source: Path, target: Path) -> None:
    if sys.platform != "win32":
        status = source.stat()
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(target, status.st_uid, status.st_gid)
