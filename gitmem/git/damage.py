"""What dulwich raises on bytes that are not git's. It has no one error for that."""

import struct
import zlib

from dulwich.errors import ApplyDeltaError, ChecksumMismatch, FileFormatException

SIGNS_OF_DAMAGE = (
    *(ApplyDeltaError, ChecksumMismatch, FileFormatException),
    *(AssertionError, LookupError, OverflowError, ValueError, struct.error, zlib.error),
)
