"""What a column's `format` can say."""

import re

from ingest_platform.config.types import NUMBER_TYPES

EPOCH_SCALES = {"epoch_seconds": 6, "epoch_milliseconds": 3, "epoch_microseconds": 0}
"""How many decimals each unit can have within a microsecond."""
BINARY_FORMATS = ("base64", "hex")
TIME_PARTS = {
    **{"%Y": "year", "%y": "year", "%m": "month", "%b": "month", "%B": "month", "%d": "day"},
    **{"%H": "hour", "%I": "hour", "%M": "minute", "%S": "second", "%f": "fraction", "%p": "half"},
    **{"%z": "offset", "%a": "weekday", "%A": "weekday"},
}
"""The strptime codes that a format can hold, and the part of a value that each reads."""


def format_tokens(format: str) -> list[str]:
    """A strptime format as its codes and its single other characters."""
    shorthands = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S"}
    return re.findall(r"(?s)%?.", re.sub("%.", lambda code: shorthands.get(code[0], code[0]), format))


def format_fault(format: str, type_name: str) -> str | None:
    if type_name == "binary":
        return None if format in BINARY_FORMATS else "the format of binary is base64 or hex"
    if type_name not in ("date", "time", "timestamp", "timestamptz"):
        return f"{type_name} takes no format" + (". Set decimal_mark" if type_name in NUMBER_TYPES else "")
    if format in EPOCH_SCALES:
        return "a time of day cannot count from the epoch" if type_name == "time" else None
    codes = [token for token in format_tokens(format) if token[0] == "%" and token != "%%"]
    if not codes:
        return f'write strptime codes, such as "%d/%m/%Y %H:%M", or one of {", ".join(EPOCH_SCALES)}'
    if unknown := [code for code in codes if code not in TIME_PARTS]:
        return f"{unknown[0]} is not a known code. Known: {' '.join(TIME_PARTS)} %F %T %%"
    parts = [TIME_PARTS[code] for code in codes]
    if twice := [part for part in parts if parts.count(part) > 1]:
        return f"it gives the {twice[0]} twice. %m is the month, and %M the minute"
    needed = ["hour"] if type_name == "time" else ["year", "month"]
    steps = {"minute": "hour", "second": "minute", "fraction": "second"}
    needed += [larger for smaller, larger in steps.items() if smaller in parts]
    if absent := [part for part in needed if part not in parts]:
        return f"it lacks the {absent[0]}. %m is the month, and %M the minute"
    if ("%I" in codes) != ("%p" in codes):
        return "%I and %p (AM or PM) go together. %H is the hour from 0 to 23"
    if type_name == "time" and {"year", "month", "day"} & set(parts):
        return "a time has no date. Declare the column as timestamp"
    if "%z" in codes and type_name != "timestamptz":
        return f"{type_name} cannot keep the offset of %z. Declare the column as timestamptz"
    return None
