"""Every type of each source, with its extremes and with seeded random values."""

import math
import random
import re
import struct
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from tests.values.databases import DuckDb, MariaDb, Postgres, Sqlite

RANDOM = random.Random(20240131)
MANY = 12


@dataclass
class Sample:
    type: str
    kind: str
    values: list  # Text, bytes or floats. The first few are also partition keys.
    is_key: bool = True


def same(kind, one, other):
    """Whether two databases' spellings are of one value."""
    if one is None or other is None or one == other:
        return one == other
    if kind == "number":
        return Decimal(one) == Decimal(other)
    if kind == "float":
        return float(one) == float(other) or (math.isnan(float(one)) and math.isnan(float(other)))
    if kind == "boolean":
        return (one in ("1", "t", "true")) == (other in ("1", "t", "true"))
    if kind == "time":
        return len({re.sub(r"(\.\d*?)0*$", r"\1", each.removesuffix("+00")).rstrip(".") for each in (one, other)}) == 1
    return False


def integers(type, least, most):
    return Sample(
        type, "number", [str(n) for n in (least, most, 0, *(RANDOM.randint(least, most) for _ in range(MANY)))]
    )


def signed(type, bits):
    return integers(type, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def unsigned(type, bits):
    return integers(type, 0, 2**bits - 1)


def decimals(type, digits, scale, least=None):
    most = 10**digits - 1
    units = [most, -most if least is None else least, 1, *(RANDOM.randint(0, most) for _ in range(MANY))]
    return Sample(type, "number", [f"{Decimal(f'{each}e-{scale}'):f}" for each in units])


def floats(type, bits):
    form, edges = ("f", [3.4028234663852886e38, 1e-45]) if bits == 32 else ("d", [1.7976931348623157e308, 5e-324])
    values = [struct.unpack(form, struct.pack(form, each))[0] for each in (0.1, *edges, -1 / 3)]
    values += [struct.unpack(form, RANDOM.randbytes(bits // 8))[0] for _ in range(4 * MANY)]
    return Sample(type, "float", [each for each in values if math.isfinite(each)])


def words(type, is_key=True):
    letters = "aA ßØÚé高🙂'\"\\\t\n\r%_`;{}?\u0301\ufeff\U0010ffff"
    values = ["kit", "KIT", "kit ", "", "Østfold's \\", "🍎", "🍐", "NULL", "x'00'", " 12"]
    return Sample(type, "text", values + ["".join(RANDOM.choices(letters, k=20)) for _ in range(MANY)], is_key)


def unicode(type):
    every = "".join(chr(code) for code in range(1, 0x110000) if not 0xD800 <= code <= 0xDFFF)
    return Sample(type, "text", [every[at : at + 100_000] for at in range(0, len(every), 100_000)], is_key=False)


def blobs(type, longest):
    values = [b"", b"\0", b"\0\0", b"a\0'\\\xff", *(RANDOM.randbytes(RANDOM.randint(0, longest)) for _ in range(MANY))]
    return Sample(type, "binary", values)


def moments(type, first="0001-01-01", last="9999-12-31 23:59:59.999999", part=slice(None), ending=""):
    start, end = datetime.fromisoformat(first), datetime.fromisoformat(last)
    span = (end - start) // timedelta(microseconds=1)
    values = [start, end, *(start + timedelta(microseconds=RANDOM.randint(0, span)) for _ in range(MANY))]
    return Sample(type, "time", [each.isoformat(" ", "microseconds")[part] + ending for each in values])


def spelled(type, *values, kind="text", is_key=False):
    return Sample(type, kind, list(values), is_key)


DATE, TIME, SECONDS = slice(10), slice(11, None), slice(19)
EPOCH = {"first": "1970-01-01 00:00:01", "last": "2038-01-19 03:14:07.999999"}
UUIDS = ("00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
JSON = ('{"a": [1, 2.50, "Ø\\n"]}', "null", '"x"')

# These have a home in every target.
ORDINARY = {
    DuckDb: [
        spelled("boolean", "true", "false", kind="boolean", is_key=True),
        *(signed(name, 8 << at) for at, name in enumerate(("tinyint", "smallint", "int", "bigint", "hugeint"))),
        *(
            unsigned(f"u{name}", 8 << at)
            for at, name in enumerate(("tinyint", "smallint", "integer", "bigint", "hugeint"))
        ),
        decimals("decimal(4,2)", 4, 2),
        decimals("decimal(38,10)", 38, 10),
        floats("float", 32),
        floats("double", 64),
        words("varchar"),
        unicode("varchar"),
        blobs("blob", 300),
        moments("date", part=DATE),
        moments("time", part=TIME),
        moments("timestamp"),
        moments("timestamp_s", part=SECONDS),
        moments("timestamptz", **EPOCH, ending="+00"),
        spelled("uuid", *UUIDS, is_key=True),
        spelled("json", *JSON),
        spelled("enum('a', 'A', 'Ø')", "a", "A", "Ø", is_key=True),
        spelled("interval", "1 year 2 days 00:00:00.000001", "-3 days"),
        spelled("timetz", "09:30:00+05:30"),
        spelled("bit", "0101", "111111111"),
        spelled("bignum", "1" + "0" * 60),
        spelled("varchar[]", "[a, 'b, c', NULL, 'NULL']", "[]"),
        spelled("struct(a int, b double[])", "{'a': 1, 'b': [0.1]}"),
        spelled("map(varchar, int)", "{k=1}"),
    ],
    Postgres: [
        spelled("boolean", "true", "false", kind="boolean", is_key=True),
        *(signed(name, 16 << at) for at, name in enumerate(("smallint", "int", "bigint"))),
        decimals("numeric(4,2)", 4, 2),
        decimals("numeric(38,10)", 38, 10),
        decimals("numeric(65,30)", 65, 30),
        spelled("numeric", "1.50", "-1e-40", "1e80", kind="number"),
        floats("real", 32),
        floats("double precision", 64),
        words("text"),
        words("varchar(20)"),
        words("char(20)", is_key=False),
        unicode("text"),
        blobs("bytea", 300),
        moments("date", part=DATE),
        moments("time", part=TIME),
        moments("timestamp"),
        moments("timestamp(0)", part=SECONDS),
        moments("timestamptz", **EPOCH, ending="+00"),
        spelled("uuid", *UUIDS, is_key=True),
        spelled("json", *JSON),
        spelled("jsonb", *JSON),
        spelled("xml", "<t>München</t>"),
        spelled("interval", "1 year 2 days 00:00:00.000001", "-3 days +02:00"),
        spelled("timetz", "09:30:00+05:30"),
        spelled("inet", "10.0.0.1", "::1/64"),
        spelled("cidr", "10.0.0.0/8"),
        spelled("macaddr", "08:00:2b:01:02:03"),
        spelled("money", "12.34"),
        spelled("bit varying", "0101", ""),
        spelled("point", "(0.1,2)"),
        spelled("tsvector", "fat:2 cat:3"),
        spelled("int4range", "[1,5)", "empty"),
        spelled("text[]", '{a,"b, c",NULL,"NULL"}', "{}"),
        spelled("int[][]", "{{1,2},{3,4}}"),
    ],
    MariaDb: [
        spelled("boolean", "1", "0", "2", kind="number", is_key=True),
        spelled("bit(1)", b"\1", b"\0", kind="boolean", is_key=True),
        spelled("bit(64)", b"\xff" * 8, b"\0\1", kind="binary"),
        *(
            sample
            for name, bits in (("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32), ("bigint", 64))
            for sample in (signed(name, bits), unsigned(f"{name} unsigned", bits))
        ),
        integers("int(6) zerofill", 0, 999),
        spelled("year", "1901", "2155", "0000", kind="number", is_key=True),
        decimals("decimal(4,2)", 4, 2),
        decimals("decimal(5,5)", 5, 5),
        decimals("decimal(5,2) unsigned", 5, 2, least=0),
        decimals("decimal(9,0)", 9, 0),
        decimals("decimal(65,30)", 65, 30),
        floats("float", 32),
        floats("double", 64),
        words("varchar(20)"),
        words("varchar(20) collate utf8mb4_nopad_bin"),
        words("char(20)"),
        words("text character set utf16"),
        spelled("varchar(9) character set latin1", "Øé€", "a", "A", is_key=True),
        unicode("longtext"),
        blobs("varbinary(300)", 300),
        blobs("mediumblob", 300),
        spelled("binary(4)", b"a", b"", kind="binary", is_key=True),
        moments("date", part=DATE),
        moments("time(6)", part=TIME),
        moments("datetime(6)"),
        moments("datetime", part=SECONDS),
        moments("timestamp(6) null", **EPOCH),
        spelled("uuid", *UUIDS, is_key=True),
        spelled("inet6", "::1", "2001:db8::ff00:42:8329"),
        spelled("json", *JSON),
        spelled("enum('b', 'a', '1', 'Ø')", "a", "Ø", "1", is_key=True),
        spelled("set('a', 'b')", "a,b", "", is_key=True),
        spelled("point", struct.pack("<IBIdd", 0, 1, 1, 0.1, 2), kind="binary"),
    ],
    Sqlite: [
        spelled("boolean", "1", "0", kind="boolean", is_key=True),
        signed("integer", 64),
        signed("tinyint", 64),
        decimals("decimal(10,2)", 10, 2),
        spelled("numeric", "12", "0.1", "1e300", kind="float", is_key=True),
        floats("real", 64),
        words("varchar(3) collate nocase"),
        words(""),
        unicode("text"),
        blobs("blob", 300),
        moments("date", part=DATE),
        moments("time", part=TIME),
        moments("datetime"),
    ],
}

NOT_FINITE = [("double precision", "float", "0.5", each) for each in ("NaN", "Infinity", "-Infinity")]
FAR = [
    ("date", "time", "2024-01-31", "infinity"),
    ("timestamp", "time", "2024-01-31 09:30:00", "12345-01-01 00:00:00"),
    ("timestamptz", "time", "2024-01-31 09:30:00+00", "1969-12-31 00:00:00+00"),
    ("time", "time", "09:30:00", "24:00:00"),
]
NUL = ("text", "text", "plain", "ab\0cd" + "x" * 56 + "\0" * 80)

# A type, its kind, an ordinary value, and one that some target cannot hold.
AWKWARD = {
    DuckDb: [*NOT_FINITE, *FAR, NUL],
    Postgres: [*NOT_FINITE, *FAR, ("numeric", "float", "1.5", "NaN")],
    MariaDb: [
        NUL,
        ("date", "time", "2024-01-31", "2024-00-00"),
        ("datetime", "time", "2024-01-31 09:30:00", "0000-00-00 00:00:00"),
        ("timestamp null", "time", "2024-01-31 09:30:00", "0000-00-00 00:00:00"),
        ("time", "time", "09:30:00", "838:59:59"),
        ("time", "time", "09:30:00", "-00:00:01"),
    ],
    Sqlite: [
        NUL,
        ("real", "float", "0.5", "n/a"),
        ("real", "float", "0.5", "12,75"),
        ("numeric", "number", "0.5", "9007199254740993"),
        ("integer", "number", "1", "1.5"),
        ("decimal(4,2)", "number", "0.5", "0.125"),
        ("boolean", "boolean", "1", "2"),
        ("date", "time", "2024-01-31", "2024-01-31 09:30:00"),
        ("datetime", "time", "2024-01-31 09:30:00", "31/01/2024"),
    ],
}
