"""The operations of the contract: their parameters, their rough cost and how they chain."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, Flag, auto

from fieldlab.base.errors import unknown_name
from fieldlab.model.fields import Field


class Kind(Enum):
    """The C type of an operand."""

    FP = auto()
    FP2 = auto()
    POINT = auto()
    CURVE = auto()
    ISOGENY3 = auto()
    ISOGENY4 = auto()
    WIDE = auto()
    RAW = auto()  # an opaque fp on its way to or from the variant's own conversions
    BYTES = auto()
    FLAG = auto()
    SCALAR_A = auto()
    SCALAR_B = auto()
    PUBLIC_KEY = auto()
    SHARED_J = auto()
    MESSAGE = auto()
    KEYGEN_COINS = auto()
    SECRET_KEY = auto()
    CIPHERTEXT = auto()


# The kinds that are arrays of fp, and their lengths.
ELEMENTS = {Kind.FP: 1, Kind.FP2: 2, Kind.POINT: 4, Kind.CURVE: 4, Kind.ISOGENY3: 4, Kind.ISOGENY4: 6}


class Role(Flag):
    """The values are the agent's slot flags."""

    INPUT = 1
    OUTPUT = 2
    BY_VALUE = 4
    RETURNED = 8
    SECRET = 16


class Chain(Enum):
    """How each call of a timed chain depends on the one before."""

    IN_PLACE = "dependent chain"  # the output is also the first input
    LOW_HALF = "dependent chain through the low half"  # the output is copied over the first input
    REPEATED = "repeated calls"  # the output cannot be an input, or has more than one right value


class Level(Enum):
    FP = "fp"
    WIDE = "wide"
    FP2 = "fp2"
    CURVE = "curve"
    PROTOCOL = "protocol"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    role: Role


@dataclass(frozen=True)
class Operation:
    name: str
    level: Level
    parameters: tuple[Parameter, ...]
    chain: Chain
    products: float = 0  # its cost in field multiplications, ...
    products_per_bit: float = 0  # ... plus this many for each bit of p

    @property
    def inputs(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if Role.INPUT in parameter.role]

    @property
    def outputs(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if Role.OUTPUT in parameter.role]

    @property
    def is_slow(self) -> bool:
        return self.products_per_bit > 0

    @property
    def is_protocol(self) -> bool:
        return self.level is Level.PROTOCOL

    def cost(self, field: Field) -> float:
        """In field multiplications. Good enough for deadlines and batch sizes, and never reported."""
        cost = self.products + self.products_per_bit * field.p.bit_length()
        if self.name == "fp_sqrt":
            two_adicity = ((field.p - 1) & (1 - field.p)).bit_length() - 1
            cost += two_adicity**1.5 + 7 * (two_adicity - 1)
        return cost


def _in(name: str, kind: Kind) -> Parameter:
    return Parameter(name, kind, Role.INPUT | Role.SECRET)


def _public(name: str, kind: Kind) -> Parameter:
    return Parameter(name, kind, Role.INPUT)


def _out(name: str, kind: Kind) -> Parameter:
    return Parameter(name, kind, Role.OUTPUT)


def _arithmetic(
    name: str, arity: int, products: float = 0, per_bit: float = 0, chain: Chain = Chain.IN_PLACE
) -> Operation:
    level, kind = (Level.FP2, Kind.FP2) if name.startswith("fp2") else (Level.FP, Kind.FP)
    parameters = (_out("out", kind), *(_in(operand, kind) for operand in "ab"[:arity]))
    return Operation(name, level, parameters, chain, products, per_bit)


def _point_map(name: str, second: Parameter, products: float) -> Operation:
    parameters = (_out("out", Kind.POINT), _in("point", Kind.POINT), second)
    return Operation(name, Level.CURVE, parameters, Chain.IN_PLACE, products)


def _isogeny_from_kernel(name: str, kind: Kind, products: float) -> Operation:
    parameters = (_out("codomain", Kind.CURVE), _out("isogeny", kind), _in("kernel", Kind.POINT))
    return Operation(name, Level.CURVE, parameters, Chain.REPEATED, products)


def _protocol(name: str, per_bit: float, *parameters: Parameter) -> Operation:
    return Operation(name, Level.PROTOCOL, parameters, Chain.REPEATED, products_per_bit=per_bit)


_SWAPPED = Role.INPUT | Role.OUTPUT | Role.SECRET
_OPERATIONS = (
    _arithmetic("fp_add", 2, 0.2),
    _arithmetic("fp_sub", 2, 0.2),
    _arithmetic("fp_neg", 1, 0.2),
    _arithmetic("fp_half", 1, 0.2),
    _arithmetic("fp_mul", 2, 1),
    _arithmetic("fp_sqr", 1, 1),
    _arithmetic("fp_inv", 1, per_bit=1.2),
    _arithmetic("fp_sqrt", 1, per_bit=1.2, chain=Chain.REPEATED),
    Operation(
        "fp_is_square",
        Level.FP,
        (_in("a", Kind.FP), Parameter("result", Kind.FLAG, Role.OUTPUT | Role.RETURNED)),
        Chain.REPEATED,
        products_per_bit=1.2,
    ),
    Operation(
        "fp_cswap",
        Level.FP,
        (
            Parameter("a", Kind.FP, _SWAPPED),
            Parameter("b", Kind.FP, _SWAPPED),
            Parameter("swap", Kind.FLAG, Role.INPUT | Role.BY_VALUE | Role.SECRET),
        ),
        Chain.IN_PLACE,
        0.2,
    ),
    Operation("fp_encode", Level.FP, (_out("out", Kind.BYTES), _in("a", Kind.FP)), Chain.REPEATED, 1.5),
    Operation("fp_decode", Level.FP, (_out("out", Kind.FP), _in("in", Kind.BYTES)), Chain.REPEATED, 1.5),
    Operation(
        "mp_mul",
        Level.WIDE,
        (_out("out", Kind.WIDE), _in("a", Kind.FP), _in("b", Kind.FP)),
        Chain.REPEATED,
        0.6,
    ),
    Operation("fp_redc", Level.WIDE, (_out("out", Kind.FP), _in("a", Kind.WIDE)), Chain.LOW_HALF, 0.6),
    _arithmetic("fp2_add", 2, 0.4),
    _arithmetic("fp2_sub", 2, 0.4),
    _arithmetic("fp2_mul", 2, 4),
    _arithmetic("fp2_sqr", 1, 2.5),
    _arithmetic("fp2_inv", 1, per_bit=1.2),
    _arithmetic("fp2_sqrt", 1, per_bit=2.4, chain=Chain.REPEATED),
    _point_map("xdbl", _in("curve", Kind.CURVE), 22),
    _point_map("xtpl", _in("curve", Kind.CURVE), 44),
    _isogeny_from_kernel("get_3_isog", Kind.ISOGENY3, 20),
    _point_map("eval_3_isog", _in("isogeny", Kind.ISOGENY3), 22),
    _isogeny_from_kernel("get_4_isog", Kind.ISOGENY4, 12),
    _point_map("eval_4_isog", _in("isogeny", Kind.ISOGENY4), 32),
    _protocol("sidh_keygen_a", 110, _out("public_key", Kind.PUBLIC_KEY), _in("secret", Kind.SCALAR_A)),
    _protocol("sidh_keygen_b", 120, _out("public_key", Kind.PUBLIC_KEY), _in("secret", Kind.SCALAR_B)),
    _protocol(
        "sidh_agree_a",
        90,
        _out("shared", Kind.SHARED_J),
        _in("secret", Kind.SCALAR_A),
        _public("public_key", Kind.PUBLIC_KEY),
    ),
    _protocol(
        "sidh_agree_b",
        100,
        _out("shared", Kind.SHARED_J),
        _in("secret", Kind.SCALAR_B),
        _public("public_key", Kind.PUBLIC_KEY),
    ),
    _protocol(
        "sike_keygen",
        120,
        _out("public_key", Kind.PUBLIC_KEY),
        _out("secret_key", Kind.SECRET_KEY),
        _in("coins", Kind.KEYGEN_COINS),
    ),
    _protocol(
        "sike_encaps",
        200,
        _out("ciphertext", Kind.CIPHERTEXT),
        _out("shared", Kind.MESSAGE),
        _public("public_key", Kind.PUBLIC_KEY),
        _in("coins", Kind.MESSAGE),
    ),
    _protocol(
        "sike_decaps",
        210,
        _out("shared", Kind.MESSAGE),
        _public("ciphertext", Kind.CIPHERTEXT),
        _in("secret_key", Kind.SECRET_KEY),
    ),
)
OPERATIONS = {operation.name: operation for operation in _OPERATIONS}

# Both exponents of an SIDH prime must be at least this, so that each side has a real isogeny walk.
MIN_SIDH_EXPONENT = 16


def operations_named(names: Iterable[str]) -> list[Operation]:
    """In the contract's order. A level's name stands for all its operations, and "all" for everything."""
    groups = {"all": list(_OPERATIONS)} | {
        level.value: [operation for operation in _OPERATIONS if operation.level is level] for level in Level
    }
    chosen: set[Operation] = set()
    for name in names:
        if name not in OPERATIONS and name not in groups:
            raise unknown_name("operation", name, [*OPERATIONS, *groups])
        chosen.update(groups.get(name) or [OPERATIONS[name]])
    return [operation for operation in _OPERATIONS if operation in chosen]


def why_not_defined(operation: Operation, field: Field) -> str | None:
    """The reason why the field has no such operation, if it has none."""
    if operation.level in (Level.FP, Level.WIDE):
        return None
    if not field.has_fp2:
        return "p = 1 mod 4, so -1 is a square and Fp(i) is not a field"
    if operation.level is Level.PROTOCOL and min(field.sidh_exponents or [0]) < MIN_SIDH_EXPONENT:
        return f"SIDH and SIKE need p = 2^a*3^b-1 with a and b at least {MIN_SIDH_EXPONENT}"
    return None
