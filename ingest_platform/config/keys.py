"""What an entity derives from its stage table: current rows, history, and replaced periods."""

from typing import Self

from pydantic import model_validator

from ingest_platform.config.base import Texts, wrong_key
from ingest_platform.config.layout import Layout
from ingest_platform.errors import suggestion

VALIDITY = ("valid_from", "valid_to", "valid_from_batch", "valid_to_batch")


class KeyedLayout(Layout):
    key: Texts = ()
    """The columns that identify a row. Adds `<entity>_current`, and makes an overwritten file a new batch."""
    order_by: str | None = None
    """The column whose highest value marks a key's latest row, whichever batch brought it."""
    delete_marker: str | None = None
    """The column that says that a row deletes its key: by being true, or one of `delete_values`."""
    delete_values: Texts = ()
    """The values of `delete_marker` that mean a deletion."""
    history: bool = False
    """Adds `<entity>_history`, with every version of each key."""
    replace_by: Texts = ()
    """Columns that name a period. A batch replaces the earlier rows of the periods that it holds."""

    @property
    def derivation(self) -> tuple[object, ...]:
        """Derived tables are built anew when this changes."""
        return self.key, self.order_by, self.delete_marker, self.delete_values, self.history

    @model_validator(mode="after")
    def _keys_suit_the_columns(self) -> Self:
        named = {"key": self.key, "replace_by": self.replace_by}
        named |= {each: (name,) for each in ("order_by", "delete_marker") if (name := getattr(self, each))}
        for setting, names in named.items():
            for name in names:
                if name not in self.columns:
                    raise wrong_key(setting, f"{name!r} is not a column. {suggestion(name, self.columns)}")
                protect = self.columns[name].protect
                if protect == "mask" or (protect and setting in ("order_by", "delete_marker")):
                    raise wrong_key(setting, f"{name} has `protect: {protect}`, which hides what this needs")
            if len(set(names)) < len(names):
                raise wrong_key(setting, "it names a column twice")
        for setting in ("order_by", "delete_marker", "history"):
            if getattr(self, setting) and not self.key:
                raise wrong_key(setting, "it needs a `key`")
        if self.history and self.replace_by:
            raise wrong_key("history", "`replace_by` takes away the rows that history is made of. Choose one")
        marker = self.columns[self.delete_marker].type.name if self.delete_marker else None
        if self.delete_values and marker not in ("text", "int", "bigint"):
            raise wrong_key("delete_values", "they need a `delete_marker` of type text, int or bigint")
        if marker not in (None, "boolean") and not self.delete_values:
            raise wrong_key("delete_marker", "a column that is not boolean needs `delete_values`")
        return self
