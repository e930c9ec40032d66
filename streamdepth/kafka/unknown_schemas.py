"""What a replay must know of the Schema Registry as it was."""

# A committed offset's note holds 4,096 characters, and an entry takes up to 55.
MAX_NOTED = 32


class UnknownSchemas:
    """The schemas that one partition's records named in vain since its last checkpoint.

    A schema may be registered after a record that names it became a dead letter. The models did
    not learn that record, so a replay must not. The list therefore rides on each committed offset.

    Parameters
    ----------
    note
        The text that `note` gave for the last commit.
    committed
        That commit's offset. Records below it are replayed.
    """

    def __init__(self, note: str = "", committed: int = 0) -> None:
        pairs = (entry.split(":") for entry in note.split(",") if entry)
        self._last_offsets = {bytes.fromhex(schema): int(offset) for schema, offset in pairs}
        self._committed = committed
        self._complete = len(self._last_offsets) < MAX_NOTED

    def add(self, schema: bytes, offset: int) -> None:
        """Note that the record at this offset names a schema that the registry lacks."""
        self._last_offsets[schema] = max(offset, self._last_offsets.get(schema, offset))

    def was_unknown(self, schema: bytes, offset: int) -> bool:
        """Whether this record has been refused before."""
        return offset <= self._last_offsets.get(schema, -1)

    def was_known(self, schema: bytes, offset: int) -> bool:
        """Whether the registry certainly had the schema when this record was first read."""
        return self._complete and offset < self._committed and not self.was_unknown(schema, offset)

    def note(self, checkpoint_offset: int) -> str:
        """The text to commit: hexadecimal digits, ':' and ','. It is nearly always empty."""
        recent = [pair for pair in self._last_offsets.items() if pair[1] >= checkpoint_offset]
        # Registries count upwards, so the lowest ids are those that may yet come to exist.
        self._last_offsets = dict(sorted(recent)[:MAX_NOTED])
        return ",".join(f"{schema.hex()}:{offset}" for schema, offset in self._last_offsets.items())
