"""What a model remembers of the file that it was fitted on."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

_METADATA_KEY = "file_schema"
_VERSION = 1


@dataclass(frozen=True)
class Schema:
    """Kept in the model's metadata. A model fitted in Python has only the defaults."""

    target: str | None = None
    weights: str | None = None
    groups: str | None = None
    file_columns: list[str] = field(default_factory=list)  # all of them, used or not, in order
    has_header: bool = True
    sparse: bool = False
    decimal_comma: bool = False
    case_sensitive: bool = False
    dates: dict[str, str | None] = field(default_factory=dict)  # column: its order of day and month
    units: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    not_missing: list[str] = field(default_factory=list)

    def to_metadata(self) -> dict[str, str]:
        """The entry to store."""
        return {_METADATA_KEY: json.dumps({"version": _VERSION, **vars(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> "Schema":
        """The stored schema, if there is one."""
        stored = json.loads(metadata.get(_METADATA_KEY, "{}"))
        if stored.pop("version", _VERSION) > _VERSION:
            raise ValueError("the model was written by a newer version of lusi; upgrade to read it")
        return cls(**stored)
