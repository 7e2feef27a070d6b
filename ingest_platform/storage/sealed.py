"""Encrypted copies, for files that hold protected columns.

A copy is `MAGIC`, a random salt, and the content in segments that are each encrypted with AES-256-GCM under
a key derived from that salt. A segment's nonce is its number, and a mark on the last one reveals a
cut-off copy. Segments let a reader seek, which Parquet and zip need.
"""

import io
import os
from typing import Any, BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ingest_platform.config.protection_key import ProtectionKey

MAGIC = b"ingest sealed 1\n"
_SALT, _SEGMENT, _TAG = 32, 1 << 18, 16
_HEADER = len(MAGIC) + _SALT


def _nonce(number: int, length: int) -> bytes:
    # Only the last segment is short, if need be empty.
    return number.to_bytes(11) + bytes([length < _SEGMENT])


class SealingWriter:
    def __init__(self, file: BinaryIO, key: ProtectionKey) -> None:
        header = MAGIC + os.urandom(_SALT)
        self._file, self._cipher = file, AESGCM(key.derive(header))
        self._rest, self._number = b"", 0
        file.write(header)

    def write(self, block: memoryview) -> None:
        data = memoryview(self._rest + block) if self._rest else block
        whole = len(data) - len(data) % _SEGMENT
        for start in range(0, whole, _SEGMENT):
            self._write_segment(data[start : start + _SEGMENT])
        self._rest = bytes(data[whole:])

    def finish(self) -> None:
        self._write_segment(self._rest)

    def _write_segment(self, segment: bytes | memoryview) -> None:
        self._file.write(self._cipher.encrypt(_nonce(self._number, len(segment)), segment, None))
        self._number += 1


class _UnsealingReader(io.RawIOBase):
    def __init__(self, file: BinaryIO, key: ProtectionKey) -> None:
        self._file, self._cipher = file, AESGCM(key.derive(file.read(_HEADER)))
        segments, last = divmod(file.seek(0, os.SEEK_END) - _HEADER, _SEGMENT + _TAG)
        self._size, self._position = segments * _SEGMENT + last - _TAG, 0
        self._number, self._segment = -1, b""
        self._load(segments)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek to before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        number, start = divmod(self._position, _SEGMENT)
        if number != self._number:
            self._load(number)
        part = memoryview(self._segment)[start : start + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _load(self, number: int) -> None:
        self._file.seek(_HEADER + max(number, 0) * (_SEGMENT + _TAG))
        stored = self._file.read(_SEGMENT + _TAG)
        try:
            self._segment = self._cipher.decrypt(_nonce(max(number, 0), len(stored) - _TAG), stored, None)
        except InvalidTag:
            raise OSError(f"the archived copy {self._file.name} is damaged") from None
        self._number = number


def unseal(file: BinaryIO, key: ProtectionKey) -> BinaryIO:
    return io.BufferedReader(_UnsealingReader(file, key))
