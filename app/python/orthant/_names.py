"""Chooses the names that Python's arguments and SymPy's symbols have in formulas."""

from __future__ import annotations

import re
from typing import Any

# Those of formulas: ASCII, accented Latin, Greek, and the micro and h-bar signs.
_LETTERS = "A-Za-z_\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u017f\u0380-\u03ff\u210f"
NAME_PATTERN = re.compile(f"[{_LETTERS}][{_LETTERS}0-9]*")


def is_valid_name(name: str) -> bool:
    return NAME_PATTERN.fullmatch(name) is not None and name != "inf"  # An infinite limit is written as inf.


def make_unique_name(text: str, used_names: set[str]) -> str:
    """Returns `text` if that is a valid name outside `used_names`, and otherwise a similar name that is."""
    name = "".join(NAME_PATTERN.findall(re.sub(r"[{}]", "", text))) or "x"
    while name in used_names or not is_valid_name(name):
        name += "_"
    return name


class SymbolNames:
    """Gives distinct SymPy symbols distinct names, also if they print alike or their names are LaTeX."""

    def __init__(self) -> None:
        self._names: dict[Any, str] = {}

    def declare(self, key: Any) -> str:
        """Returns the name for a key of over, parameters, let or sweep."""
        if not getattr(key, "is_Symbol", False):
            return str(key)
        if key not in self._names:
            name, used_names = key.name, set(self._names.values())
            # The suffix keeps a generated name apart from those that other symbols and formulas use.
            is_generated = key.is_Dummy or not is_valid_name(name) or name in used_names
            self._names[key] = make_unique_name(f"{name}__{len(used_names)}", used_names) if is_generated else name
        return self._names[key]

    def get_name(self, symbol: Any) -> str:
        """A symbol that was declared by a string, or with other assumptions, is matched by its own name."""
        return self._names.get(symbol) or str(symbol)
