"""SQIsign's C as a program that answers questions, and inputs that reach its corners."""

import subprocess
from dataclasses import replace

from fieldlab.workload.sqisign.checking import own_signatures
from fieldlab.workload.sqisign.wire import Signature, encode

from fieldlab.build.layers import compose
from fieldlab.build.toolchain import Toolchain, compile_object
from fieldlab.build.units import contract_dirs, units_of
from fieldlab.build.variants import load_variants
from fieldlab.model.targets import native_target
from fieldlab.workload import Fp2, field_of_prime
from support import ROOT


def sanitized(level, folder):
    """A function from (question, key, data) triples to the lines that driver.c answers."""
    plain, checked = Toolchain(native_target()), Toolchain(native_target(), sanitize=True)
    composition = compose(load_variants()["c-ref"], field_of_prime(level.p), plain.target)
    # The variant's own code is the suite kat's business, and would take most of the time.
    objects = [
        compile_object(plain if u.layer else checked, u.source, u.flags) for u in units_of(composition)
    ]
    includes = [f"-I{each}" for each in contract_dirs(composition)]
    objects.append(compile_object(checked, ROOT / "tests/sqisign/driver.c", includes))
    subprocess.run(
        [checked.program, *checked.flags, "-no-pie", *objects, "-o", folder / "driver"], check=True
    )

    def ask(questions):
        text = "".join(f"{question} :{key.hex()} :{data.hex()}\n" for question, key, data in questions)
        done = subprocess.run([folder / "driver"], input=text, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return ask


def endless_curve(level):
    """With Re(A^2) = 2, no index suits an odd hint."""
    squares = (Fp2(2, im, level.p) for im in range(1, 100))
    return encode(level, *next(each for each in squares if each.is_square()).square_root().pair)


def relatives(level, signed):
    """Signatures that the scheme cannot tell from this one, and their near misses."""
    signature, order = Signature.read(level, signed), 4 << level.response_bits
    a, b, c, d = signature.matrix
    half, quarter = order // 2, order // 4
    for matrix in (a, -b, c, -d), (a, b + half, c, d), (a, b, c + half, d + half), (a, b, c, d + quarter):
        changed = replace(signature, matrix=tuple(entry % order for entry in matrix))
        yield changed.write(level) + signed[level.signature_bytes :]


def mutant(level, rng):
    """One of the lab's signatures and its key, with one part replaced by a corner case or by noise."""
    _, key, signed = rng.choice(own_signatures(level))
    signature, message = Signature.read(level, signed), signed[level.signature_bytes :]
    p, order = level.p, 4 << level.response_bits
    coordinates = [0, 0, 1, 2, 6, p - 2, p - 1, p, rng.randrange(p)]
    other_curves = [case.key[:-1] for case in own_signatures(level)]
    curve = rng.choice([encode(level, *rng.choices(coordinates, k=2)), *other_curves, endless_curve(level)])
    hint = rng.choice([0, 1, rng.randrange(16), rng.randrange(256)])
    entries = [0, 0, 1, 1, 2, order // 4, order // 4 + 1, order // 2, order - 1, *signature.matrix]
    changes = {
        "auxiliary_a": curve,
        "matrix": tuple(rng.choices(entries, k=4)),
        "challenge": rng.choice([bytes(level.challenge_bytes), rng.randbytes(level.challenge_bytes)]),
        "auxiliary_hint": hint,
        "challenge_hint": hint,
    }
    match part := rng.choice([*changes, "key", "key hint", "bit", "length", "relative"]):
        case "key":
            return curve + bytes([hint]), signed
        case "key hint":
            return key[:-1] + bytes([hint]), signed
        case "bit":
            whole = int.from_bytes(key + signed, "little") ^ 1 << rng.randrange(8 * len(key + signed))
            flipped = whole.to_bytes(len(key + signed), "little")
            return flipped[: len(key)], flipped[len(key) :]
        case "length":
            return (key + b"\0")[: len(key) + rng.randint(-1, 1)], signed[: rng.randrange(len(signed))]
        case "relative":
            return key, rng.choice(list(relatives(level, signed)))
    return key, replace(signature, **{part: changes[part]}).write(level) + message
