"""Options declared once, on a class, for validation, the CLI's flags and the saved record."""

import math
from copy import copy
from dataclasses import dataclass, replace
from inspect import get_annotations
from numbers import Integral, Real
from typing import Any, ClassVar, Self

from embedzoo.base.errors import EmbedzooError, refuse_unknown, unknown_name

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
_PLAIN_HINTS: dict[object, type] = {hint: kind for kind in _KIND_NAMES for hint in (kind, kind.__name__)}


@dataclass(frozen=True)
class Option:
    default: Any
    help: str = ""
    kind: type = object
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    choices: tuple[str, ...] = ()
    takes_none: bool = False

    def checked(self, name: str, value: Any) -> Any:
        """The value as its plain Python type, or an error that says what is allowed."""
        if self.kind is object or (value is None and self.takes_none):
            return value
        accepted = {int: Integral, float: Real}.get(self.kind, self.kind)
        wrong_type = not isinstance(value, accepted) or isinstance(value, bool) != (self.kind is bool)
        if wrong_type or (self.kind is float and not math.isfinite(value)):
            raise EmbedzooError(f"{name} must be {_KIND_NAMES[self.kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise unknown_name(name, value, self.choices)
        if self.at_least is not None and value < self.at_least:
            raise EmbedzooError(f"{name} must be at least {self.at_least}, not {value}.")
        if self.above is not None and value <= self.above:
            raise EmbedzooError(f"{name} must be above {self.above}, not {value}.")
        if self.at_most is not None and value > self.at_most:
            raise EmbedzooError(f"{name} must be at most {self.at_most}, not {value}.")
        return self.kind(value)


def option(
    default: Any,
    help: str = "",
    *,
    kind: type | None = None,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare an option in a class body. Its type is the default's; give `kind` where that is None."""
    kind = kind or (type(default) if type(default) in _KIND_NAMES else object)
    return Option(default, help, kind, at_least, above, at_most, choices, default is None)


class Configurable:
    """A class whose `option(...)` attributes are its keyword arguments.

    An annotated plain value, `power: float = 0.5`, is an option too. A subclass changes an inherited default
    by plain assignment: `epochs = 25`.
    """

    declared: ClassVar[dict[str, Option]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.declared = dict(cls.declared)
        for name, value in list(vars(cls).items()):
            if isinstance(value, Option):
                value.checked(name, value.default)
                cls.declared[name] = value
                setattr(cls, name, value.default)
            elif name in cls.declared:
                inherited = cls.declared[name]
                inherited.checked(name, value)
                cls.declared[name] = replace(inherited, default=value)
            elif (
                name[0] != "_"
                and value is not None
                and (hint := get_annotations(cls).get(name)) in _PLAIN_HINTS
            ):
                cls.declared[name] = option(value, kind=_PLAIN_HINTS[hint])

    def __init__(self, **options: Any) -> None:
        self._set(options)

    def with_defaults(self, defaults: dict[str, Any]) -> Self:
        """A copy that takes from `defaults` the options that were not given."""
        return self.with_options({name: value for name, value in defaults.items() if name not in vars(self)})

    def with_options(self, options: dict[str, Any]) -> Self:
        changed = copy(self)
        changed._set(options)
        return changed

    def _set(self, options: dict[str, Any]) -> None:
        refuse_unknown("option", options, self.declared)
        for name, value in options.items():
            setattr(self, name, self.declared[name].checked(name, value))

    @property
    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared}

    @classmethod
    def own(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Those of `options` that this class declares."""
        return {name: value for name, value in options.items() if name in cls.declared}

    def __repr__(self) -> str:
        changed = (f"{name}={v!r}" for name, v in self.options.items() if v != self.declared[name].default)
        return f"{type(self).__name__}({', '.join(changed)})"
