"""Removes the words outside a vocabulary from the metadata that is saved with counts and models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from embedzoo.text.case import fold

if TYPE_CHECKING:
    from embedzoo.text.tokenizer import Word


@dataclass(frozen=True)
class Redactor:
    """Restricts the word lists of a record to `words`. No method modifies its argument.

    Phrases and top words are always restricted. `stop_words` and `vocabulary`, which the user supplied and
    `update` reads, are restricted only if `redacts_options`.
    """

    words: "Sequence[Word]"
    redacts_options: bool = False

    def redact_model(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Redact `Vectors.record`, including the record of the model passed as `start`."""
        redactors = {
            "counts": self.redact_counts,
            "tokenizer": self.redact_tokenizer,
            "start": Redactor(self.words, redacts_options=True).redact_model,
        }
        return {
            name: redactors[name](value) if name in redactors and isinstance(value, Mapping) else value
            for name, value in record.items()
        }

    def redact_counts(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Redact `Cooccurrence.record`."""
        redacted = dict(record)
        if "tokenizer" in record:
            redacted["tokenizer"] = self.redact_tokenizer(record["tokenizer"])
        if top_words := record.get("fingerprint", {}).get("dominant"):
            top_words = [entry for entry in top_words if str(entry[0]) in self._keys]
            redacted["fingerprint"] = record["fingerprint"] | {"dominant": top_words}
        if self.redacts_options and record.get("options", {}).get("vocabulary"):
            redacted["options"] = record["options"] | {"vocabulary": sorted(self.words, key=str)}
        return redacted

    def redact_tokenizer(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Redact the result of `Tokenizer.to_record`."""
        redacted = dict(record)
        for name in ("phrases", "stop_words") if self.redacts_options else ("phrases",):
            if isinstance(entries := record.get(name), list):
                redacted[name] = [entry for entry in entries if self._contains(entry, record)]
        return redacted

    def _contains(self, entry: str, tokenizer_record: Mapping[str, Any]) -> bool:
        """A lowercasing tokenizer matches a key in any case."""
        return entry in self._keys or (
            tokenizer_record.get("lowercase", False) and entry in self._folded_keys
        )

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(str, self.words))

    @cached_property
    def _folded_keys(self) -> set[str]:
        return set(map(fold, self._keys))
