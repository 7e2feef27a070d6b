"""What the tables must hold, worked out in memory from the batches that count."""

from collections import Counter


class PlainModel:
    """A row is (id, item, seen, gone): its key, a value, an ordering value and a delete marker."""

    def __init__(self, order_by, replace_by):
        self.order_by, self.replace_by = order_by, replace_by
        self.batches, self.reverted = {}, set()

    def load(self, batch, full, rows):
        self.batches[batch] = full, rows
        self.reverted.discard(batch)

    def revert(self, batches):
        self.reverted |= set(batches) & self.batches.keys()

    def replay(self, batches):
        self.reverted -= set(batches)

    def stage(self, upto=None):
        rows = []
        for batch in sorted(self.batches.keys() - self.reverted):
            if upto is None or batch <= upto:
                full, new = self.batches[batch]
                periods = {row[1] for row in new} if self.replace_by else ()
                rows = [] if full else [row for row in rows if row[2] not in periods]
                rows += [(batch, *row) for row in new]
        return rows

    def current(self, upto=None):
        rows = self.stage(upto)
        if self.order_by:
            rows.sort(key=lambda row: (row[3] is not None, row[3]))
        return [row for row in {row[1]: row for row in rows}.values() if not row[4]]

    def sizes(self):
        """How many rows each batch has with an id above 1."""
        return list(Counter(row[0] for row in self.stage() if row[1] > 1).items())

    def history(self):
        """Rows as they first came, with the batches from and to which they were current."""
        closed, open_versions = [], {}
        for batch in sorted(self.batches.keys() - self.reverted):
            now = {row[1]: row for row in self.current(batch)}
            for key, (row, since) in list(open_versions.items()):
                if key not in now or now[key][1:] != row[1:]:
                    closed.append((*row, since, batch))
                    del open_versions[key]
            for key, row in now.items():
                open_versions.setdefault(key, (row, batch))
        return closed + [(*row, since, None) for row, since in open_versions.values()]
