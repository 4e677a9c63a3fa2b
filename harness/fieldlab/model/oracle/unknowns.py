"""Unknown integers modulo p. A meaning that runs on them writes itself down as straight-line code."""

from operator import index
from typing import NoReturn

MOST_STEPS = 100_000

# ("input", index, 0), ("constant", value, 0), or "+", "-" or "*" with the indices of two earlier steps.
Step = tuple[str, int, int]


class NotPolynomial(BaseException):
    """No `except Exception` in a meaning can swallow it, and carry on as if it had an answer."""


class Recorder:
    def __init__(self, p: int) -> None:
        self.p = p
        self.steps: dict[Step, int] = {}  # each with its index

    def step(self, kind: str, x: int, y: int = 0) -> "Unknown":
        if len(self.steps) == MOST_STEPS:
            raise NotPolynomial
        return Unknown(self, self.steps.setdefault((kind, x, y), len(self.steps)))

    def position_of(self, number: "Unknown | int") -> int:
        if not isinstance(number, Unknown):
            number = self.step("constant", index(number) % self.p)
        return number.position


class Unknown:
    """Allows only what is the same on all the integers of a residue class."""

    def __init__(self, recorder: Recorder, position: int) -> None:
        self._recorder, self.position = recorder, position

    def _with(self, kind: str, x: "Unknown | int", y: "Unknown | int") -> "Unknown":
        return self._recorder.step(kind, self._recorder.position_of(x), self._recorder.position_of(y))

    def __add__(self, other: "Unknown | int") -> "Unknown":
        return self._with("+", self, other)

    def __sub__(self, other: "Unknown | int") -> "Unknown":
        return self._with("-", self, other)

    def __rsub__(self, other: int) -> "Unknown":
        return self._with("-", other, self)

    def __mul__(self, other: "Unknown | int") -> "Unknown":
        return self._with("*", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Unknown":
        return 0 - self

    def __mod__(self, modulus: int) -> "Unknown":
        if modulus != self._recorder.p:
            raise NotPolynomial
        return self

    def __pow__(self, exponent: int, modulus: int | None = None) -> "Unknown":
        if exponent < 0 or modulus not in (None, self._recorder.p):
            raise NotPolynomial
        power = self if exponent else self._recorder.step("constant", 1)
        for bit in f"{exponent:b}"[1:]:
            power = power * power * self if bit == "1" else power * power
        return power

    def _refuse(self, *_: object) -> NoReturn:
        raise NotPolynomial

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __index__ = __int__ = __str__ = __repr__ = __format__ = _refuse
