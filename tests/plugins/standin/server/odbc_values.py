"""Converts between Python values and the bytes of ODBC's C types."""

import codecs
import datetime as dt
import struct
from decimal import Decimal
from typing import cast

from warehouse import NativeError

C_CHAR, C_WCHAR, C_BINARY, C_DATE, C_TIMESTAMP = 1, -8, -2, 91, 93
# SQL_C_BIT, STINYINT, SSHORT, SLONG, SBIGINT, FLOAT and DOUBLE.
NUMBER_FORMATS = {-7: "=B", -26: "=b", -15: "=h", -16: "=i", -25: "=q", 7: "=f", 8: "=d"}
DATE = struct.Struct("=hHH")
TIMESTAMP = struct.Struct("=hHHHHHI")
# In the C locale, the vendors' drivers put 0x1A in place of all narrow text beyond ASCII, and say nothing.
codecs.register_error("substitute", lambda error: ("\x1a", cast(UnicodeEncodeError, error).start + 1))
ENCODINGS = {C_CHAR: "ascii", C_WCHAR: "utf-16-le"}


def to_text(value, scale):
    match value:
        case bool():
            return str(int(value))
        case bytes():
            return value.hex().upper()
        case Decimal():
            return f"{value:f}"
        case dt.datetime() | dt.time():
            whole = value.replace(microsecond=0, tzinfo=None)
            fraction = f".{value.microsecond:06}000"[: scale + 1] if scale else ""
            return f"{whole}{fraction}{value.isoformat()[-6:] if value.tzinfo else ''}"
    return str(value)


def encode(value, c_type, scale):
    if value is None:
        return None
    if c_type in ENCODINGS:
        return to_text(value, scale).encode(ENCODINGS[c_type], "substitute")
    if c_type == C_BINARY and isinstance(value, bytes):
        return value
    if c_type in NUMBER_FORMATS and isinstance(value, int | float | Decimal):
        layout = NUMBER_FORMATS[c_type]
        return struct.pack(layout, float(value) if layout[1] in "fd" else int(value))
    if c_type == C_DATE and type(value) is dt.date:
        return DATE.pack(value.year, value.month, value.day)
    if c_type == C_TIMESTAMP and isinstance(value, dt.datetime) and not value.tzinfo:
        return TIMESTAMP.pack(*value.timetuple()[:6], value.microsecond * 1000)
    raise NativeError(0, f"Restricted data type attribute violation: {type(value).__name__} as {c_type}", "07006")


def decode(data, c_type):
    if data is None or c_type == C_BINARY:
        return data
    if c_type in ENCODINGS:
        return data.decode(ENCODINGS[c_type], "substitute")
    if c_type == C_DATE:
        return dt.date(*DATE.unpack(data))
    if c_type == C_TIMESTAMP:
        *fields, nanoseconds = TIMESTAMP.unpack(data)
        return dt.datetime(*fields, nanoseconds // 1000)
    return struct.unpack(NUMBER_FORMATS[c_type], data)[0]
