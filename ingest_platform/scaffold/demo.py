"""The sample project: every way in, one bad batch, models and an export. Its data is the same each time."""

import gzip
import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from random import Random

from ingest_platform.scaffold import demo_rows
from ingest_platform.scaffold.demo_rows import Row
from ingest_platform.scaffold.journal import write_journal

DEMO_SETTINGS = """
# Every table and view of the schema dbo, as CSV files, after each burst of batches.
exports:
  dw: {schemas: [dbo], to: exports/dw}
"""
_DAYS = [datetime(2025, 3, 3) + timedelta(days=n) for n in range(6)]
_BAD_DAY, _BAD_ROW = _DAYS[3], 17


def write_demo(root: Path, source_header: str) -> None:
    texts = files(__package__).joinpath("demo_files")
    for name in ("taxidata.yaml", "shop.yaml"):
        _write(root / "sources" / name, source_header + texts.joinpath(name).read_text(encoding="utf-8"))
    for model in texts.joinpath("dbo").iterdir():
        _write(root / "models" / "dbo" / model.name, model.read_text(encoding="utf-8"))
    write_journal(root, source_header)
    _write(root / "README.md", texts.joinpath("README.md").read_text(encoding="utf-8"))

    random, landing = Random(2025), root / "landing"
    *days, next_day = _DAYS
    for batch, day in enumerate(days, 1):
        _send_trips(landing, random, batch, day)
        _drop_shop_files(landing / "shop", random, batch, day)
    _send_trips(root / "next", random, len(_DAYS), next_day)
    _send_look_ups(landing)
    for number, day in enumerate(days[::2]):
        _write(landing / f"shop/products/{day:%Y/%m/%d}/products.csv", _csv(demo_rows.products(number)))


def _send_trips(landing: Path, random: Random, batch: int, day: datetime) -> None:
    paths = [f"files/trips/{day:%Y-%m-%d}/part-{part}.csv.gz" for part in (1, 2)]
    for part, path in enumerate(paths):
        rows = demo_rows.trips(random, day, batch * 10_000 + part * 5_000, random.randint(400, 600))
        _write(landing / path, _csv(rows))
    _send_manifest(landing, "trips", day, paths, batch=batch, compression="gzip", fullscanned=False)


def _send_look_ups(landing: Path) -> None:
    _write(landing / "files/zones/zones.csv", _csv(demo_rows.zones()))
    _send_manifest(landing, "zones", _DAYS[0], ["files/zones/zones.csv"], batch=1, fullscanned=True)
    for batch, (day, count) in enumerate([(_DAYS[0], 4), (_DAYS[2], 5)], 1):
        options = f"batch.{batch}.fullscanned.true.delim.semicolon.skiph.1"
        name = f"table.ratecode_description.{_milliseconds(day)}.{options}.csv"
        _write(landing / "ratecode_description" / name, _csv(demo_rows.rate_codes(count), ";"))


def _drop_shop_files(folder: Path, random: Random, number: int, day: datetime) -> None:
    orders = list(demo_rows.orders(random, day, 50_000 + number * 200))
    if day == _BAD_DAY:
        order_id, at, sku, _, *rest = orders[_BAD_ROW]
        orders[_BAD_ROW] = (order_id, at, sku, "two", *rest)
    _write(folder / f"orders/orders_{day:%Y-%m-%d}.csv", _csv(orders))
    if number % 2:
        _write(folder / f"stock/{day:%Y/%m/%d}/stock.csv", _csv(demo_rows.stock(random, day)))


def _send_manifest(landing: Path, entity: str, day: datetime, paths: list[str], **fields: object) -> None:
    body = fields | {"entries": [{"url": path, "mandatory": True} for path in paths]}
    name = f"manifest/{entity}/manifest-table.{entity}.{_milliseconds(day)}.json"
    _write(landing / name, json.dumps(body, indent=2) + "\n")


def _milliseconds(day: datetime) -> int:
    return int(day.replace(tzinfo=UTC).timestamp()) * 1000


def _csv(rows: Iterable[Row], delimiter: str = ",") -> str:
    """No generated value needs quotes."""
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0) if path.suffix == ".gz" else text.encode())
