"""A hash-consed expression graph, and its conversion to formulas."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from ._operations import ATOM, CONDITIONAL, EXACT_OPERATIONS, Operation
from ._problem import Table, format_number

MAX_NODE_COUNT = 100_000
# A longer sub-expression becomes a definition, since the length of one formula is limited.
_MAX_INLINE_LENGTH = 1000
_MAX_BODY_LENGTH = 10_000


class TraceError(Exception):
    """A callable cannot be converted to a formula."""

    __module__ = "orthant"


class Graph:
    """Each node is a leaf's text or an operation's template, with the indices of its operands, which precede it."""

    def __init__(self, input_values: Mapping[str, float]) -> None:
        self.nodes: list[tuple[str, tuple[int, ...]]] = []
        self.tables: dict[str, Table] = {}
        self.is_open = True
        self.array_tracer: Any = None  # If set, it is offered the operations on arrays before they are expanded.
        # The first reason for which the trace is invalid. It is kept even if the callable catches the TraceError.
        self.failure: str | None = None
        self.has_boolean_arithmetic = False  # Python's bool and NumPy's differ in it.
        # With Python's floats, ~ on a comparison gives -1 or -2, and float32 data keeps the result in float32.
        self.needs_numpy_scalars = False
        self.data_epsilon = 0.0  # Of data in float32 or float16, in which NumPy 1 then computes.
        self._input_values = input_values
        self._payloads: list[Operation | complex | None] = []  # None for an input.
        self._indices: dict[tuple[str, tuple[int, ...]], int] = {}
        self._values: list[Any] = []

    def reject(self, reason: str) -> NoReturn:
        self.failure = self.failure or reason
        raise TraceError(reason)

    def add_input(self, name: str) -> int:
        return self._add_node((name, ()), None)

    def add_constant(self, value: complex) -> int:
        if isinstance(value, complex):
            imaginary_text = "I" if value.imag == 1 else f"{format_number(value.imag)}*I"
            text = imaginary_text if value.real == 0 else f"{format_number(value.real)} + {imaginary_text}"
        else:
            text = format_number(value)
        return self._add_node((text.replace("nan", "0/0"), ()), value)

    def add_operation(self, operation: Operation, operands: tuple[int, ...]) -> int:
        return self._add_node((operation.template, operands), operation)

    def _add_node(self, node: tuple[str, tuple[int, ...]], payload: Operation | complex | None) -> int:
        index = self._indices.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            if index >= MAX_NODE_COUNT:
                self.reject(f"it has over {MAX_NODE_COUNT} operations")
            self.nodes.append(node)
            self._payloads.append(payload)
        return index

    def has_complex_constant(self) -> bool:
        return any(isinstance(payload, complex) for payload in self._payloads)

    def list_builtin_names(self) -> set[str]:
        """Returns the names of the functions and constants that the formulas use."""
        texts = {node[0] for node, payload in zip(self.nodes, self._payloads, strict=True) if payload is not None}
        return set(re.findall(r"(?<![\w.])[a-zA-Z]\w*(?![\w.])", " ".join(texts)))

    def format(self, outputs: Sequence[int], define: Callable[[str], str]) -> list[str]:
        """Returns the formula of each output. `define` receives each shared sub-expression, and returns its name."""
        use_counts = [0] * len(self.nodes)
        for index in outputs:
            use_counts[index] += 1
        for index in range(len(self.nodes) - 1, -1, -1):
            payload = self._payloads[index]
            if use_counts[index] and isinstance(payload, Operation):
                for operand, count in zip(self.nodes[index][1], payload.operand_use_counts, strict=True):
                    use_counts[operand] += count
        texts: list[str] = []
        precedences: list[int] = []
        for (text, operands), payload, use_count in zip(self.nodes, self._payloads, use_counts, strict=True):
            precedence = ATOM
            if not isinstance(payload, Operation):
                if text[0] == "-" or "*" in text or "/" in text or " " in text:
                    precedence = CONDITIONAL
            elif use_count:
                text = text.format(
                    *[
                        texts[operand] if precedences[operand] >= min_precedence else f"({texts[operand]})"
                        for operand, min_precedence in zip(operands, payload.operand_precedences, strict=True)
                    ]
                )
                if use_count > 1 or len(text) > _MAX_INLINE_LENGTH:
                    text = define(text)
                else:
                    precedence = payload.precedence
            texts.append(text)
            precedences.append(precedence)
        return [texts[index] for index in outputs]

    def format_inline(self, output: int) -> str:
        """Returns the formula of a node without definitions, which cannot use the index of a sum around it."""

        def parenthesize(text: str) -> str:
            if len(text) > _MAX_BODY_LENGTH:
                self.reject(f"the body of a sum or of an inner integral has over {_MAX_BODY_LENGTH} characters")
            return f"({text})"

        return self.format([output], parenthesize)[0]

    def evaluate(self, input_values: Mapping[str, Any], perturb: Callable[[Any], Any] | None = None) -> list[Any]:
        """Returns the value of each node by NumPy. `perturb` is applied to each value that has a rounding error."""
        values: list[Any] = []
        for (text, operands), payload in zip(self.nodes, self._payloads, strict=True):
            if isinstance(payload, Operation):
                value = payload.function(*[values[operand] for operand in operands]) * 1.0
                values.append(perturb(value) if perturb and payload not in EXACT_OPERATIONS else value)
            else:
                values.append(input_values[text] if payload is None else payload)
        return values

    def get_value(self, index: int) -> Any:
        """Returns the value of a node at the `input_values` of the constructor."""
        if index >= len(self._values):
            self._values = self.evaluate(self._input_values)
        return self._values[index]

    def list_operations(self) -> Iterator[tuple[int, Operation, tuple[int, ...]]]:
        for index, payload in enumerate(self._payloads):
            if isinstance(payload, Operation):
                yield index, payload, self.nodes[index][1]
