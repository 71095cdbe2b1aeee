"""From the methods, sweeps and options that the user names to checked plans, before any long work."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, product
from numbers import Real
from typing import Any

from embedzoo.base.errors import EmbedzooError, refuse_unknown, unknown_name
from embedzoo.base.options import Option
from embedzoo.base.resources import Resources
from embedzoo.benchmarks.output.results import EXTRAS
from embedzoo.benchmarks.rows import ENCODER_PREFIX, Row, Setting, entries, outside_row
from embedzoo.benchmarks.sources import Source
from embedzoo.training.embedder import METHODS, Embedder
from embedzoo.training.plan import Plan, plan

MAIN_METHODS = ("ppmi-svd", "glove", "sgns", "metric-regression")


@dataclass
class Entrant:
    row: Row
    plans: list[Plan]  # one for each seed; none for a row from outside
    counting: dict[str, Any] = field(default_factory=dict)


def default_methods() -> list[str]:
    return [
        *MAIN_METHODS,
        *(name for name in METHODS if not METHODS[name].is_built_in()),
    ]


class Lineup:
    """Each option, sweep and preset applies to the methods that have it, and one of them must.

    An option that was passed to a method's constructor takes precedence.
    """

    def __init__(
        self,
        source: Source,
        options: dict[str, Any],
        sweep: Mapping[str, Any],
        seeds: int,
        preset: str | None,
        published: bool,
        plain: bool,
    ) -> None:
        if plain and any(options.get(name) or name in sweep for name in EXTRAS):
            raise EmbedzooError(f"plain turns off {' and '.join(EXTRAS)}, so they cannot also be set.")
        self.source, self.plain = source, plain
        self.options, self.seeds, self.preset, self.published = options, seeds, preset, published
        self.sweep = {name: [value for _, value in entries(values)] for name, values in sweep.items()}
        self._families = count()
        for name, values in self.sweep.items():
            if not values or name in options:
                raise EmbedzooError(f"A sweep of {name} needs values, and {name} cannot also be set alone.")

    def entrants(self, methods: list[tuple[str | None, Any]]) -> list[Entrant]:
        kinds = [_kind_of(method) for _, method in methods]
        self._check_all_apply([kind for kind in kinds if kind])
        self._check_sweeps_apply(methods, kinds)
        entrants: list[Entrant] = []
        for (name, method), kind in zip(methods, kinds, strict=True):
            entrants += self._swept(name, method, kind) if kind else [Entrant(outside_row(name, method), [])]
        return entrants

    def _check_all_apply(self, kinds: list[type[Embedder]]) -> None:
        if not kinds:
            raise EmbedzooError(
                "Give at least one method to train. To score only saved vectors, use evaluate."
            )
        refuse_unknown("option", self.options | self.sweep, set().union(*map(self._declared, kinds)))
        presets = {preset for kind in kinds for preset in kind.presets}
        if self.preset is not None and self.preset not in presets:
            raise unknown_name("preset", self.preset, presets)

    def _check_sweeps_apply(
        self, methods: list[tuple[str | None, Any]], kinds: list[type[Embedder] | None]
    ) -> None:
        pairs = zip(methods, kinds, strict=True)
        unset_names = {
            name for (_, method), kind in pairs if kind for name in self._select_unset_options(method, kind)
        }
        for name in self.sweep:
            if name not in unset_names:
                raise EmbedzooError(
                    f"The sweep of {name} applies to no method, because each sets {name} itself. "
                    f"Remove {name} from a constructor."
                )

    def _select_unset_options(self, method: Any, kind: type[Embedder]) -> dict[str, Option]:
        """Return the options of `kind` that were not passed to the constructor of `method`."""
        explicit_options = vars(method) if isinstance(method, Embedder) else {}
        return {key: option for key, option in self._declared(kind).items() if key not in explicit_options}

    def _swept(self, name: str | None, method: Any, kind: type[Embedder]) -> Iterator[Entrant]:
        known = self._select_unset_options(method, kind)
        given = self.options | dict.fromkeys(EXTRAS if self.plain else (), 0)
        options = {key: value for key, value in given.items() if key in known}
        axes = {key: values for key, values in self.sweep.items() if key in known}
        family = next(self._families)
        for values in product(*axes.values()):
            swept = dict(zip(axes, values, strict=True))
            shown = swept if name or not isinstance(method, Embedder) else _changed(method) | swept
            base = name or (method if isinstance(method, str) else kind.name)
            entrant = Entrant(Row(" ".join([base, *(f"{key}={value}" for key, value in shown.items())])), [])
            if any(len(tried) > 1 for tried in axes.values()):
                edges = [key for key in axes if _is_edge(swept[key], axes[key], known[key])]
                entrant.row.setting = Setting(family, base, swept, edges)
            try:
                entrant.plans, entrant.counting = self._plans(method, kind, options | swept)
            except EmbedzooError:
                raise
            except Exception as error:  # the user's own class is broken
                entrant.row.fail(error)
            yield entrant

    def _plans(
        self, method: Any, kind: type[Embedder], options: dict[str, Any]
    ) -> tuple[list[Plan], dict[str, Any]]:
        """A plan for each seed, and how to count for all of them."""
        preset = self.preset if self.preset in kind.presets else None
        if self.published and "paper" in kind.presets:
            published = plan(method, "paper").corpus_options
            options = {
                key: value for key, value in published.items() if key in self.source.declared
            } | options
        first, counting = self.source.plan(method, preset, options)
        seeds = range(first.embedder.seed, first.embedder.seed + self.seeds)
        return [self.source.plan(method, preset, options | {"seed": seed})[0] for seed in seeds], counting

    def _declared(self, kind: type[Embedder]) -> dict[str, Option]:
        return self.source.declared | Resources.declared | kind.declared


def _kind_of(method: Any) -> type[Embedder] | None:
    """The class of a method to train; None for a row from outside."""
    if isinstance(method, str):
        is_outside = method.startswith(ENCODER_PREFIX) or os.path.exists(os.path.expanduser(method))
        return METHODS[method] if method in METHODS or not is_outside else None
    kind = method if isinstance(method, type) else type(method)
    return kind if issubclass(kind, Embedder) else None


def _is_edge(value: Any, tried: list[Any], option: Option) -> bool:
    numbers = {number for number in tried if isinstance(number, Real)}
    if option.kind not in (int, float) or len(numbers) < 2 or value in (option.at_least, option.at_most):
        return False
    return value in (min(numbers), max(numbers))


def _changed(embedder: Embedder) -> dict[str, Any]:
    plain = {key: value for key, value in embedder.options.items() if isinstance(value, int | float | str)}
    return {key: value for key, value in plain.items() if value != embedder.declared[key].default}
