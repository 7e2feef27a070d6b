"""Why a workbook as a whole cannot be read."""

from ingest_platform.formats.chunk import Refusal

MAX_CELLS = 50_000_000


def damaged() -> Refusal:
    return Refusal("the workbook is cut off or damaged. Open it in Excel, save it and send it again whole.")


def has_password() -> Refusal:
    return Refusal("the workbook is protected by a password. Save it without one, and send it again.")


def not_a_workbook(start: bytes) -> Refusal:
    what = "is empty" if not start else "is not a workbook"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        what = "is HTML or XML, not a workbook"
    return Refusal(f"the file {what}. Save it as xlsx, xlsm, xlsb, xls or ods.")


def too_large(limit: str = f"{MAX_CELLS:,} cells") -> Refusal:
    return Refusal(
        f"a sheet takes more than {limit}, which is the limit. Split the workbook, "
        "or delete any stray cells far from the tables: Ctrl+End shows the last one."
    )
