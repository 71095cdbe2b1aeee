"""Records the tensor operations of a function once, simplifies them, and replays what is left.

Recorded through autograd, a loss's derivative needs no forward pass and no graph at each step, and terms
that are multiplied by a zero count disappear.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain, count
from operator import call
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
_FILLS = {aten.zeros_like.default: 0, aten.ones_like.default: 1}
_SOFTPLUS_BACKWARD = aten.softplus_backward.default
_ARITHMETIC = (aten.add, aten.sub, aten.mul, aten.div)
_serial = count()


class Untraceable(Exception):
    """What the function does depends on the values that it is given."""


@dataclass(eq=False)
class Node:
    """An operation on other nodes and constants or, with no `operation`, an input."""

    operation: Callable[..., Any] | None
    arguments: tuple = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    name: str = field(default_factory=lambda: f"step {next(_serial)}")


class Recorder(TorchDispatchMode):
    """While active, maps each tensor that is made to a Node, or to a constant if no input reaches it."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[int, tuple[Tensor, Node | Tensor]] = {}  # holding the tensor keeps its id unique
        self._nodes: dict[str, Node] = {}
        self._aliased: set[int] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise torch imports its compiler, which takes a second

    def bind(self, tensor: Tensor, node: Node | Tensor) -> Tensor:
        self._known[id(tensor)] = tensor, node
        return tensor

    def bind_input(self, tensor: Tensor, name: str) -> None:
        self.bind(tensor, Node(None, name=name))

    def lookup_node(self, value: Any) -> Any:
        """The Node or constant that a tensor stands for; any other value stands for itself."""
        return self._known[id(value)][1] if id(value) in self._known else value

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        keywords = kwargs or {}
        arguments = tuple(map(self.lookup_node, args))
        result = func(*args, **keywords)
        outputs = result if isinstance(result, tuple) else (result,)
        if not all(isinstance(output, Tensor) for output in outputs):
            raise Untraceable(func)
        if func.is_view:
            self._aliased.update(map(id, (args[0], *outputs)))
        if (
            getattr(func, "overloadpacket", None) in _ARITHMETIC
        ):  # so that simplifying keeps the result's dtype
            arguments = tuple(self._promote(argument, result.dtype) for argument in args)
        if func._schema.is_mutable:  # record add_ as add, so that a replay changes no input
            if id(args[0]) in self._aliased:
                raise Untraceable(f"{func} changes a tensor that has a view")
            func = getattr(aten, func.overloadpacket.__name__.rstrip("_"))
        if func in _FILLS:  # a scalar broadcasts to any shape, and is seen to be 0 or 1
            value = outputs[0].new_full((), _FILLS[func])
        elif func is aten.expand.default and isinstance(arguments[0], Tensor) and arguments[0].dim() == 0:
            value = arguments[0]
        else:
            value = self._simplified(func, arguments, keywords)
        if isinstance(result, tuple):
            for index, output in enumerate(result):
                self.bind(output, self._simplified(tuple.__getitem__, (value, index), {}))
        else:
            self.bind(result, value)
        return result

    def _promote(self, argument: Any, dtype: torch.dtype) -> Any:
        node = self.lookup_node(argument)
        is_converted = isinstance(node, Node) and dtype.is_floating_point and not argument.is_floating_point()
        return self._node(aten._to_copy.default, (node,), {"dtype": dtype}) if is_converted else node

    def _simplified(self, func: Any, arguments: tuple, keywords: dict[str, Any]) -> Any:
        """What `func(*arguments)` stands for: a constant, an existing node or a new one."""
        if not any(isinstance(argument, Node) for argument in arguments):
            return func(*arguments, **keywords)
        operator = getattr(func, "overloadpacket", None)
        if operator in (aten.detach, aten.alias, aten.expand):
            return arguments[0]
        if operator is aten.log_sigmoid_backward and not _is(arguments[0], 0):
            # The same gradient as softplus(-x) has, which needs no forward pass.
            return self._node(_SOFTPLUS_BACKWARD, (arguments[0], self._scaled(arguments[1], -1), 1, 20), {})
        simpler = self._simpler_product(operator, arguments, keywords)
        if operator in (aten.add, aten.sub) and len(arguments) == 2 and not keywords:
            simpler = self._simplify_sum(arguments[0], arguments[1], -1 if operator is aten.sub else 1)
        return self._node(func, arguments, keywords) if simpler is None else simpler

    def _simpler_product(self, operator: Any, arguments: tuple, keywords: dict[str, Any]) -> Any:
        """0 * x is 0, and a constant factor is folded in. None if neither applies."""
        first, last = arguments[0], arguments[-1]
        if _is(first, 0) and (operator in (aten.mul, aten.div) or str(operator).endswith("_backward")):
            return first
        if operator is aten.mul and _is(last, 0) and isinstance(last, Tensor):
            return last
        if operator is aten.neg:
            return self._scaled(first, -1)
        if operator is aten.mul and _is_number(first):
            return self._scaled(last, _identity(first))
        if operator in (aten.mul, aten.div) and _is_number(last) and not keywords:
            return self._scaled(first, _identity(last) if operator is aten.mul else 1 / _identity(last))
        return None

    def _simplify_sum(self, first: Any, last: Any, sign: int) -> Any:
        """`first + sign * last` with zeros dropped and like terms collected. None if there are none."""
        if _is(last, 0) or (_is(first, 0) and sign > 0):
            return first if _is(last, 0) else last
        terms = _list_terms(first)
        term_count = len(terms)
        for term in _list_terms(last):
            term_count += 1
            index = next((k for k, other in enumerate(terms) if _are_like_terms(other, term)), None)
            if index is None:
                terms.append(self._scaled(term, sign))
            elif terms[index] is term:
                terms[index : index + 1] = [self._scaled(term, 2)] if sign > 0 else []
            else:  # a * sigmoid(x) + b * sigmoid(x)
                factors = terms[index].arguments[0], self._scaled(term.arguments[0], sign)
                factor = self._simplified(aten.add.Tensor, factors, {})
                terms[index] = self._node(_SOFTPLUS_BACKWARD, (factor, *term.arguments[1:]), {})
        if not 0 < len(terms) < term_count:
            return None
        return reduce(lambda total, term: self._node(aten.add.Tensor, (total, term), {}), terms)

    def _scaled(self, value: Any, factor: float) -> Any:
        """Constant factors gather on a product's first term, which is often one number a row, not a cell."""
        if factor == 1:
            return value
        if not isinstance(value, Node):
            return value * factor
        if value.operation is aten.mul.Tensor and _is_number(value.arguments[1]):
            return self._scaled(value.arguments[0], factor * value.arguments[1])
        if value.operation in (aten.mul.Tensor, _SOFTPLUS_BACKWARD):
            first, *rest = value.arguments
            return self._node(value.operation, (self._scaled(first, factor), *rest), {})
        return self._node(aten.mul.Tensor, (value, factor), {})

    def _node(self, func: Any, arguments: tuple, keywords: dict[str, Any]) -> Node:
        """One node for each distinct operation, so that none is computed twice."""
        key = repr((func, [_identity(argument) for argument in arguments], keywords))
        return self._nodes.setdefault(key, Node(func, arguments, keywords))


class Program:
    """The operations that `outputs` depend on. One whose name is among the inputs is not computed again."""

    def __init__(self, outputs: Sequence[Any]) -> None:
        self._outputs = outputs
        self._reads: dict[Node, set[str]] = {}  # the inputs that each node depends on
        self.inputs = set().union(*map(self._visit, outputs))

    def __len__(self) -> int:
        return len(self._reads) - len(self.inputs)

    def __call__(self, inputs: Mapping[str, Any], apply: Callable[..., Any] = call) -> list[Any]:
        """`apply(operation, *arguments, **keywords)` evaluates each operation."""
        values = dict(inputs)
        return [_evaluate(output, values, apply) for output in self._outputs]

    def precompute_from_inputs(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Evaluate all that depends on `inputs` alone, and return it as inputs that replace them."""
        consumers = [node.arguments for node, reads in self._reads.items() if not reads <= inputs.keys()]
        nodes = [each for each in chain(self._outputs, *consumers) if isinstance(each, Node)]
        values = dict(inputs)
        return {
            node.name: _evaluate(node, values, call) for node in nodes if self._reads[node] <= inputs.keys()
        }

    def _visit(self, value: Any) -> set[str]:
        if not isinstance(value, Node):
            return set()
        if value not in self._reads:
            own = set() if value.operation else {value.name}
            self._reads[value] = own.union(*map(self._visit, value.arguments))
        return self._reads[value]


def _evaluate(value: Any, values: dict[str, Any], apply: Callable[..., Any]) -> Any:
    if not isinstance(value, Node):
        return value
    if value.operation and value.name not in values:
        arguments = [_evaluate(each, values, apply) for each in value.arguments]
        values[value.name] = apply(value.operation, *arguments, **value.keywords)
    return values[value.name]


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, Node) and _identity(value) == number


def _is_number(value: Any) -> bool:
    return isinstance(_identity(value), int | float)


def _list_terms(value: Any) -> list[Any]:
    is_sum = isinstance(value, Node) and value.operation is aten.add.Tensor and not value.keywords
    return [term for argument in value.arguments for term in _list_terms(argument)] if is_sum else [value]


def _are_like_terms(first: Any, second: Any) -> bool:
    """Whether they are one node, or multiples of one sigmoid."""
    if not (isinstance(first, Node) and isinstance(second, Node)):
        return False
    are_sigmoids = first.operation is second.operation is _SOFTPLUS_BACKWARD
    keys = [[*map(_identity, node.arguments[1:])] for node in (first, second)]
    return first is second or (are_sigmoids and keys[0] == keys[1])


def _identity(value: Any) -> Any:
    """Equal for the same node and for equal scalars."""
    if isinstance(value, Tensor) and value.dim() == 0:
        return value.item()
    return f"#{id(value)}" if isinstance(value, Node | Tensor) else value
