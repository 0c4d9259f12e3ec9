"""The tables. Changing one takes a new file in `migrations/versions` and a new `REVISION`. Times are Unix seconds."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text

REVISION = "0001"

metadata = MetaData()
_Json = JSON(none_as_null=True)
_LEASED = text("lease_until IS NOT NULL")

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("accepted", Integer, nullable=False),
    Column("finished", Integer, nullable=False),
    Column("state", _Json),
)

turns = Table(
    "turns",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation_id", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("message_id", Text),
    Column("arrival", Integer, nullable=False),
    Column("position", Integer),
    Column("request", _Json, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("holder", Text),
    Column("lease_until", Double),
    Column("attempts", Integer, nullable=False),
    Column("reply", _Json),
    Column("transcript", _Json),
    Column("trace", _Json),
    Column("marks", _Json),
    Index("turns_by_position", "conversation_id", "position", "arrival"),
    Index("turns_by_message", "user_id", "message_id", unique=True),
    Index("turns_leased", "lease_until", sqlite_where=_LEASED, postgresql_where=_LEASED),
)

confirmations = Table(
    "confirmations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("conversation_id", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("verified", Boolean, nullable=False),
    Column("language", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("arguments", _Json, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("binding", _Json, nullable=False),
    Column("marks", _Json, nullable=False),
    Column("resume", _Json),
    Column("waits_for", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("turn_id", Text, nullable=False),
    Column("write_id", Text),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Index("confirmations_by_conversation", "conversation_id", "state"),
    Index("confirmations_by_person", "state", "waits_for"),
    Index("confirmations_by_fingerprint", "fingerprint", "state"),
)

writes = Table(
    "writes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("turn_id", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("verified", Boolean, nullable=False),
    Column("language", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("arguments", _Json, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("resume", _Json),
    Column("reason", Text, nullable=False),
    Column("confirmers", _Json, nullable=False),
    Column("binding", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("result", _Json),
    Column("error", _Json),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("holder", Text),
    Column("lease_until", Double),
    Index("writes_by_fingerprint", "fingerprint", "created_at"),
    Index("writes_by_turn", "turn_id"),
    Index("writes_by_state", "state"),
    Index("writes_leased", "lease_until", sqlite_where=_LEASED, postgresql_where=_LEASED),
)

handoffs = Table(
    "handoffs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("turn_id", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("user_id", Text, nullable=False),
    Column("write_id", Text),
    Column("brief", _Json, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Index("handoffs_by_state", "state", "created_at"),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("body", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

# Where the audit chain and the knowledge base stand, one row each.
heads = Table(
    "heads",
    metadata,
    Column("name", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("value", Text, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("error", Text),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Text, primary_key=True),
    Column("document", Text, nullable=False),
    Column("section", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index("passages_by_document", "document"),
)
