"""The options of an update. Light to import, for the CLI's help."""

from embedzoo.base.options import Configurable, option
from embedzoo.base.resources import Resources
from embedzoo.text.corpus import Reader


class Updating(Configurable):
    old_weight: float = option(1.0, "what the earlier text counts for; below 1 the model forgets", above=0)
    min_count: int | None = option(
        None, "total count at which a new word joins; by default the model's", kind=int, at_least=1
    )
    max_vocab: int | None = option(
        None, "add no words beyond this many; by default the model's", kind=int, at_least=2
    )
    epochs: int | None = option(None, "by default 2, or 4 on large counts", kind=int, at_least=1)
    seed: int = option(0, "random seed", at_least=0)


RESOURCES = {name: option for name, option in Resources.declared.items() if name != "checkpoint_every"}
UPDATE_OPTIONS = Updating.declared | Reader.declared | RESOURCES
