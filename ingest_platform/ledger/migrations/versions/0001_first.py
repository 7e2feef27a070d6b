"""The first version of the ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("model"),
    )
    op.create_table(
        "export_runs",
        sa.Column("export", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("outcome", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("export", "number"),
    )
    op.create_table(
        "renames",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        sa.Column("old", sa.Text(), nullable=False),
        sa.Column("new", sa.Text(), nullable=False),
        sa.Column("after", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "arrivals",
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("tag", sa.Text()),
        sa.Column("modified", sa.BigInteger()),
        sa.Column("manifest", sa.Text()),
        sa.Column("notice", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.Column("untidy", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("path"),
    )
    op.create_index("arrivals_by_state", "arrivals", ["state"])
    op.create_index("arrivals_to_tidy", "arrivals", ["untidy"])
    op.create_table(
        "batches",
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("batch", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.BigInteger()),
        sa.Column("instant", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("entity", "batch"),
    )
    op.create_index("batches_by_entity_revision", "batches", ["entity", "revision"])
    op.create_index("batches_by_revision", "batches", ["revision"], unique=True)
    op.create_index("batches_by_status", "batches", ["status", "entity"])
    op.create_index("batches_by_time", "batches", ["entity", "time", "batch"])
    op.create_table(
        "configurations",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("operation_id", sa.BigInteger(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("modified", sa.BigInteger()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("stated_batch", sa.BigInteger()),
        sa.Column("stated_time", sa.BigInteger()),
        sa.Column("takes_over", sa.BigInteger()),
        sa.Column("repeats", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger()),
        sa.Column("snapshot", sa.Boolean(), nullable=False),
        sa.Column("has_rows", sa.Boolean(), nullable=False),
        sa.Column("twin", sa.BigInteger()),
        sa.Column("rows_loaded", sa.BigInteger(), nullable=False),
        sa.Column("rows_rejected", sa.BigInteger(), nullable=False),
        sa.Column("views", sa.JSON(), nullable=False),
        sa.Column("duplicate_keys", sa.BigInteger(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("read_by", sa.BigInteger(), nullable=False),
        sa.Column("ended_by", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("entries_by_batch", "entries", ["entity", "batch"])
    op.create_index("entries_by_operation", "entries", ["operation_id"])
    op.create_index("entries_by_path", "entries", ["entity", "path", "id"])
    op.create_index("entries_by_rank", "entries", ["entity", "state", "snapshot", "rank"])
    op.create_index("entries_by_state", "entries", ["state", "ended_by"])
    op.create_table(
        "operations",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("entity", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("snapshot", sa.Boolean(), nullable=False),
        sa.Column("whole_batch", sa.Boolean(), nullable=False),
        sa.Column("forced", sa.Boolean(), nullable=False),
        sa.Column("retries", sa.BigInteger()),
        sa.Column("refusal", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("queued_at", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("configuration", sa.Text()),
        sa.Column("outcome", sa.JSON(none_as_null=True)),
        sa.Column("rejects", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("finished_at", sa.BigInteger()),
        sa.Column("seconds", sa.Float()),
        sa.Column("rows_in", sa.BigInteger()),
        sa.Column("rows_out", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("operations_by_number", "operations", ["entity", "number"], unique=True)
    op.create_index("operations_by_source", "operations", ["source", "id"])
    op.create_index("operations_by_state", "operations", ["state", "entity", "number"])
