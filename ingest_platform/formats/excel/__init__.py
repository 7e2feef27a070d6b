"""Workbooks: xlsx, xlsm, xlsb, xls and ods. One file has many tables, so each view is read on its own."""

from ingest_platform.formats.excel.views import Block, ViewReader
from ingest_platform.formats.excel.workbook import Workbook

__all__ = ["Block", "ViewReader", "Workbook"]
