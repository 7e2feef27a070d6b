"""Takes whole elements off a growing tree: the rows to keep, and the others to forget."""

from operator import attrgetter
from xml.etree.ElementTree import Element

from ingest_platform.formats.limits import MAX_DEPTH, too_deep
from ingest_platform.formats.records import OWN_TEXT, WHOLE
from ingest_platform.formats.records.paths import Paths, layout_of
from ingest_platform.formats.xml.document import local_name
from ingest_platform.formats.xml.nodes import XSI

_MOST_NAMED = 20


class Rows:
    def __init__(self, path: str) -> None:
        steps = [step.rpartition(":")[2] for step in path.strip("/").split("/")]
        self._is_from_root = path.startswith("/") or path == WHOLE
        self._steps = None if path == WHOLE else [Paths(layout_of({step or "/": "text"})) for step in steps]
        self._found: list[Element] = []
        self.skipped: dict[str, None] = {}
        """The paths of values outside the rows."""
        self.count = self.taken = 0
        self.has_container = self.has_other_leaves = False

    def take(self, top: Element, is_whole: bool) -> list[Element]:
        self._found = []
        self._take(top, "", is_whole)
        self.count += len(self._found)
        return self._found

    def _take(self, parent: Element, path: str, is_whole: bool) -> None:
        if path.count("/") > MAX_DEPTH:
            raise too_deep()
        whole = parent[:] if is_whole else parent[:-1]
        is_row = {tag: self._matches(f"{path}/{local_name(tag)}") for tag in {child.tag for child in parent}}
        if len(parent):
            self._skip_own(parent, path, "".join(filter(None, map(attrgetter("tail"), whole))))
        for child in whole:
            if is_row[child.tag]:
                self._found.append(child)
            elif len(child):
                self._take(child, f"{path}/{local_name(child.tag)}", True)
            else:
                self._skip(child, path)
        del parent[: len(whole)]
        self.taken += len(whole)
        if len(parent) and not is_row[parent[0].tag]:
            self._take(parent[0], f"{path}/{local_name(parent[0].tag)}", False)

    def _skip(self, leaf: Element, path: str) -> None:
        own, has_text = f"{path}/{local_name(leaf.tag)}", bool((leaf.text or "").strip())
        if not has_text and self._matches(own, parent=True):
            self.has_container = True
        elif has_text or (path and leaf.keys()):
            self.has_other_leaves = True
            self._note(own)
            return
        self._skip_own(leaf, own)

    def _skip_own(self, element: Element, path: str, tails: str = "") -> None:
        """Notes the attributes and the text of an element around the rows."""
        for key in element.attrib:
            if not key.startswith(XSI):
                self._note(f"{path}/@{local_name(key)}")
        if (element.text or "").strip() or tails.strip():
            self._note(f"{path}/{OWN_TEXT}")

    def _note(self, path: str) -> None:
        if len(self.skipped) < _MOST_NAMED:
            self.skipped[path.lstrip("/")] = None

    def _matches(self, path: str, parent: bool = False) -> bool:
        names = path.split("/")[1:]
        if self._steps is None:
            return len(names) == 1
        steps = self._steps[:-1] if parent else self._steps
        if not steps or len(names) < len(steps) or (self._is_from_root and len(names) > len(steps)):
            return False
        return all(step.takers(name) for step, name in zip(steps, names[-len(steps) :], strict=True))
