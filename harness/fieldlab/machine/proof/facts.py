"""What is known in one case of a proof, beyond the atoms' definitions."""

from dataclasses import dataclass, field

from fieldlab.machine.proof.claims import Budget
from fieldlab.machine.proof.forms import SAMPLES, Atoms, Form, Kind


@dataclass
class Facts:
    atoms: Atoms  # shared by all cases, each of which uses only its own and its ancestors'
    budget: Budget
    # An atom is form / divisor, exactly, where the form has only older atoms.
    equations: dict[int, tuple[Form, int]] = field(default_factory=dict)
    non_negative: list[Form] = field(default_factory=list)
    samples: list[int] = field(default_factory=lambda: list(range(SAMPLES)))  # those that lie in this case

    def copy(self) -> "Facts":
        return Facts(
            self.atoms, self.budget, self.equations.copy(), self.non_negative.copy(), self.samples.copy()
        )

    def seen(self, form: Form) -> set[int]:
        return {form.samples[index] for index in self.samples}

    def definition(self, index: int) -> tuple[Form, int] | None:
        """An exact one, as in `equations`."""
        if equation := self.equations.get(index):
            return equation
        atom = self.atoms[index]
        return (atom.form, atom.divisor) if atom.form and atom.kind is Kind.NAME else None

    def simplified(self, form: Form) -> tuple[Form, int]:
        """A positive multiple of the form without the atoms that have equations, and that multiple."""
        scale = 1
        while known := self.equations.keys() & form.terms.keys():
            index = max(known)
            coefficient, (value, divisor) = form.terms[index], self.equations[index]
            rest = form - self.atoms.form_of(index).times(coefficient)
            exact = rest.times(divisor) + value.times(coefficient)
            form, scale = exact.within(form.low * divisor, form.high * divisor), scale * divisor
        return form, scale

    def value_of(self, form: Form) -> int | None:
        """If the equations alone settle it."""
        if form.low == form.high:
            return form.low
        form, scale = self.simplified(form)
        return None if form.terms else form.constant // scale

    def assume(self, form: Form, value: int, is_news: bool = True) -> None:
        """From here on the form has this value. If that follows from the rest, bounds need not try it."""
        self.samples = [index for index in self.samples if form.samples[index] == value]
        zero, _ = self.simplified(form.plus(-value))
        zero = self.atoms.form(zero.terms, zero.constant)  # with bounds that do not presuppose the value
        if not zero.terms:
            return
        index = max(zero.terms)
        atom, coefficient = self.atoms[index], zero.terms[index]
        if atom.kind is not Kind.QUOTIENT:
            self.non_negative += [zero, zero.times(-1)]
            return
        rest = zero - self.atoms.form_of(index).times(coefficient)
        quotient, divisor = rest.times(-1 if coefficient > 0 else 1), abs(coefficient)
        self.equations[index] = quotient, divisor
        if is_news and atom.form:
            # The equation hides the quotient's definition: what it leaves must be a remainder.
            remainder = atom.form.times(divisor) - quotient.times(atom.divisor)
            self.non_negative += [remainder, remainder.times(-1).plus(divisor * (atom.divisor - 1))]
