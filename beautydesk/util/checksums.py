"""Protect cached values with a CRC-32.

SQLite does not detect corruption inside a value, which could clear an exclusion.
"""

import zlib
from collections.abc import Buffer

_CHECKSUM_SIZE = 4  # Bytes.
_VALID_CRC = 0x2144DF1C  # The CRC-32 of any data followed by its own, little-endian.


def append_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_SIZE, "little")


def strip_checksum(packed: Buffer | None) -> memoryview | None:
    """Return the data that `append_checksum` was given, or None if it is missing or corrupt."""
    if packed is None or zlib.crc32(packed) != _VALID_CRC:
        return None
    return memoryview(packed)[:-_CHECKSUM_SIZE]
