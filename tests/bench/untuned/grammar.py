"""Random non-separable integrands on the unit cube, as formulas in x1, x2, ..."""

from __future__ import annotations

import random
from dataclasses import dataclass

DIMENSIONS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20)
KINDS = ("ridge", "kink", "resonance", "sigmoid", "wave", "singular")


@dataclass(frozen=True)
class Problem:
    name: str
    formula: str
    dimension: int


class Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.dimension = self.random.choice(DIMENSIONS)

    def draw(self, low: float, high: float) -> float:
        return round(self.random.uniform(low, high), 3)

    def draw_variables(self, max_count: int) -> list[str]:
        count = self.random.randint(2, min(max_count, self.dimension))
        return [f"x{i + 1}" for i in self.random.sample(range(self.dimension), count)]

    def make_argument(self) -> str:
        """Return a linear or quadratic function with a spread of about 1/2, which vanishes inside the cube."""
        names = self.draw_variables(8)
        terms = [(self.draw(0.5, 2.5) * self.random.choice((-1, 1)), name, 0.5) for name in names]
        if self.random.random() < 0.5:
            terms.append((self.draw(0.5, 3), "*".join(self.draw_variables(2)), 0.25))
        scale = len(terms) ** -0.5
        offset = sum(coefficient * mean for coefficient, _, mean in terms) * scale + self.draw(-0.25, 0.25)
        return "(" + "".join(f"{c * scale:+.3f}*{term}" for c, term, _ in terms).lstrip("+") + f"{-offset:+.3f})"

    def make_factor(self, kind: str) -> str:
        argument = self.make_argument()
        if kind == "ridge":
            return f"exp(-{self.draw(3, 40)}*sq{argument})"
        if kind == "kink":
            return self.random.choice((f"abs{argument}", f"max({argument},0)", f"exp(-2*abs{argument})"))
        if kind == "resonance":
            return f"1/(sq{argument}+{self.draw(0.01, 0.2)})"
        if kind == "sigmoid":
            return f"1/(1+exp({self.draw(3, 15)}*{argument}))"
        if kind == "wave":
            return f"({self.draw(0.5, 1.5)}+cos({self.draw(3, 15)}*{argument}))"
        radius = "+".join(f"sq({name}-{self.draw(0.1, 0.9)})" for name in self.draw_variables(4))
        return self.random.choice((f"1/sqrt({radius})", f"(1-log({radius}))", f"exp(-3*sqrt({radius}))"))

    def make_coupling(self) -> str:
        """Return a smooth factor that involves every variable."""
        order = self.random.sample(range(1, self.dimension + 1), self.dimension)
        scale = min(1.0, 4 / self.dimension)
        pairs = "+".join(f"{self.draw(0.2, 1.5) * scale:.3f}*x{a}*x{b}" for a, b in zip(order, order[1:]))
        return self.random.choice((f"exp(-({pairs}))", f"1/(1+{pairs})", f"sqrt(0.5+{pairs})"))


def generate_problem(seed: int) -> Problem:
    grammar = Grammar(seed)
    kinds = [KINDS[seed % len(KINDS)]] + grammar.random.choices(KINDS, k=grammar.random.randint(0, 1))
    features = grammar.random.choice("*+").join(f"({grammar.make_factor(kind)})" for kind in kinds)
    name = f"{seed}-{'-'.join(kinds)}-{grammar.dimension}d"
    return Problem(name, f"({features})*({grammar.make_coupling()})", grammar.dimension)
