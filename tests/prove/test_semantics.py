"""The lifter, its interpreter and the graph's rewriting against Unicorn, on random instructions."""

import re
from random import Random

import pytest
import unicorn
from unicorn import arm_const, riscv_const, x86_const

from fieldlab.machine.executable import Executable
from fieldlab.machine.isa import ISAS
from fieldlab.machine.lift import Lifter
from fieldlab.machine.proof.claims import Budget, Claim, Layout, Parameter
from fieldlab.machine.proof.nodes import cone, evaluate
from fieldlab.machine.proof.simulation import leaves_of
from fieldlab.machine.proof.trace import Binary, Conduct, paths
from fieldlab.model.oracle.patterns import patterned
from prove_support import link

OUT, IN, STACK, END = 0x7000_0000, 0x7000_1000, 0x7000_3000, 0x7000_4000

# R is any register, and D and E are two different ones. S is a shift, I an immediate and C a condition.
# Each line leaves CF, ZF and SF defined, and OF too unless it shifts.
X86 = """add R,R | adc R,R | sub R,R | sbb R,R | adc R,I | sbb R,I | neg R | not R | inc R | dec R | cmp R,R
and R,R | or R,R | xor R,R | and R,I | test R,R | add D,D; adc E,E | sbb D,D | cmovC R,R | setC al | setC dl
shl R,S; adc R,0 | shr R,S; adc R,0 | sar R,S; adc R,0 | shld D,E,S; adc R,0 | shrd D,E,S; adc R,0
rcr R,1; adc R,0 | rol R,S; adc R,0 | mul R; adc R,0 | imul R,R; add R,R | imul R; add R,R | lea R,[R+R*4+I]
movzx eax,dl | movsx ecx,al | mov dh,al | xchg D,E | bt R,S; adc R,0 | push R; pop R | cdq | bswap R
cmc | stc"""
X86_64 = """adcx R,R | adox R,R | mulx D,E,R | add eax,edx | cmovC ecx,edx | movsxd R,edx | andn R,R,R | cqo
rorx R,R,S
movq xmm0,R; movq xmm1,R; punpcklqdq xmm0,xmm1; pshufd xmm1,xmm0,0x4e; pxor xmm0,xmm1; movq R,xmm1
movq xmm0,R; punpcklqdq xmm0,xmm0; movdqa xmm1,xmm0; psllq xmm1,S; pandn xmm1,xmm0; movq R,xmm1
movq xmm0,R; movq xmm1,R; paddq xmm1,xmm0; psrlq xmm1,S; movq R,xmm1"""
ARM = """adds R,R,R | adcs R,R,R | subs R,R,R | sbcs R,R,R | adc R,R,R | sbc R,R,R | adcs D,D,D | sbcs D,D,D
adcs R,R,#I | sbcs R,R,#I | rsbs R,R,#I | cmp R,R | cmn R,R | ands R,R,R | orr R,R,R,lsl #S
eors R,R,R,lsr #S
bic R,R,R,asr #S | mvn R,R | lsls R,R,#S | lsrs R,R,#S | asrs R,R,#S | rrxs R,R | ror R,R,#S | mul R,R,R
add R,R,R,lsl #S | mla R,R,R,R | mls R,R,R,R | umull D,E,R,R | umlal D,E,R,R | umaal D,E,R,R | smull D,E,R,R
ubfx R,R,#3,#9 | sbfx R,R,#3,#9 | bfi R,R,#4,#8 | uxtb R,R | sxth R,R | movt R,#I | movw R,#I | clz R,R
it C; movC R,R | it C; addC D,D,#1 | ite cs; movcs D,#1; movcc D,#0 | itt C; eorC R,R,R; subC R,R,R
push {r2,r3}; pop {r4,r5} | strd r2,r3,[sp,#-8]!; pop {r6,r7} | vmov s1,R; vmov s0,R; vmov D,E,d0
vmov s2,s3,D,E; vpush {s2-s3}; pop {r2,r3} | push {r2-r7}; vpop {s0-s5}; vmov R,s4
push {r2-r5}; vldm sp,{d1-d2}; add sp,#16; vstmdb sp!,{s3-s4}; pop {r6,r7}"""
RV32 = """add R,R,R | sub R,R,R | sltu R,R,R | slt R,R,R | sltiu R,R,I | addi R,R,I | and R,R,R | or R,R,R
xor R,R,R | andi R,R,I | xori R,R,-1 | slli R,R,S | srli R,R,S | srai R,R,S | mul R,R,R | mulhu R,R,R
mulh R,R,R | mulhsu R,R,R | neg R,R | snez R,R | seqz R,R | lui R,I | add D,R,E; sltu R,D,E
sub D,E,R; sltu R,E,D
sw R,-4(sp); lbu R,-3(sp) | sw R,-4(sp); sb R,-2(sp); lh R,-2(sp) | bltu R,R,1f; mv R,R; 1:"""


def x86(registers, word, enter, leave):
    loads = [f"mov {name},[{enter[1]}+{word * i}]" for i, name in enumerate(registers)]
    stores = [f"mov [{enter[0]}+{word * i}],{name}" for i, name in enumerate(registers)]
    return [*enter[2:], *loads, f"add {registers[0]},{registers[1]}"], [*stores, *leave, "ret"]


def arm(registers):
    return ["push {r4-r7,lr}", "ldm r1,{r2-r7}", "cmp r2,r3"], ["stm r0,{r2-r7}", "pop {r4-r7,pc}"]


def rv32(registers):
    loads = [f"lw {name},{4 * i}(a1)" for i, name in enumerate(registers)]
    return loads, [*(f"sw {name},{4 * i}(a0)" for i, name in enumerate(registers)), "ret"]


def x86_32(registers):
    enter = ["edi", "esi", "push esi", "push edi", "mov edi,[esp+12]", "mov esi,[esp+16]"]
    return x86(registers, 4, enter, ["pop edi", "pop esi"])


X86_CONDITIONS = ["c", "nc", "z", "nz", "a", "be", "s", "l"]
ARM_CONDITIONS = ["cs", "cc", "eq", "ne", "mi", "hi", "ls", "ge"]
ARM_REGISTERS = [f"r{number}" for number in range(2, 8)]
INTEL = ".intel_syntax noprefix"
TARGETS = {
    "x86-64": (
        INTEL,
        f"{X86}\n{X86_64}",
        ["rax", "rcx", "rdx", "r8", "r9"],
        X86_CONDITIONS,
        lambda registers: x86(registers, 8, ["rdi", "rsi"], []),
    ),
    "x86-32": (INTEL, X86, ["eax", "ecx", "edx"], X86_CONDITIONS, x86_32),
    "cortex-m4": (".syntax unified\n.thumb", ARM, ARM_REGISTERS, ARM_CONDITIONS, arm),
    "cortex-a8": (
        ".syntax unified\n.arm",
        f"{ARM} | rscs R,R,R | adcsC R,R,R",
        ARM_REGISTERS,
        ARM_CONDITIONS,
        arm,
    ),
    "rv32im": ("", RV32, ["a2", "a3", "a4", "a5", "t0"], [""], rv32),
}


def random_function(target, name, rng):
    _, templates, registers, conditions, frame = TARGETS[target]
    before, after = frame(registers)
    body = []
    for template in rng.choices(re.split(r" \| |\n", templates), k=7):
        first, second = rng.sample(registers, 2)
        fixed = {"D": first, "E": second, "C": rng.choice(conditions)}
        fixed |= {"S": str(rng.choice((1, 1, 5, 31))), "I": str(rng.choice((0, 1, 1, 15, 254)))}
        body.append(
            re.sub(
                "[RDECSI]", lambda hole, fixed=fixed: fixed.get(hole[0]) or rng.choice(registers), template
            )
        )
    return [f".globl {name}", f".type {name},%function", f"{name}:", *before, *body, *after]


def emulator(target, executable):
    """Returns it, and what sets up a call f(OUT, IN) that returns to END."""
    if target.startswith("x86"):
        machine = unicorn.Uc(
            unicorn.UC_ARCH_X86, unicorn.UC_MODE_64 if target == "x86-64" else unicorn.UC_MODE_32
        )
        machine.ctl_set_cpu_model(x86_const.UC_CPU_X86_BROADWELL)
        entry = {x86_const.UC_X86_REG_ESP: STACK}
        if target == "x86-64":
            entry = {
                x86_const.UC_X86_REG_RSP: STACK,
                x86_const.UC_X86_REG_RDI: OUT,
                x86_const.UC_X86_REG_RSI: IN,
            }
    elif target == "rv32im":
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        names = ("SP", STACK), ("A0", OUT), ("A1", IN), ("RA", END)
        entry = {getattr(riscv_const, f"UC_RISCV_REG_{name}"): value for name, value in names}
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM)
        names = ("SP", STACK), ("R0", OUT), ("R1", IN), ("LR", END), ("FPEXC", 1 << 30)
        entry = {getattr(arm_const, f"UC_ARM_REG_{name}"): value for name, value in names}
    low, high = (
        executable.sections[0].start & ~0xFFF,
        executable.sections[-1].start + executable.sections[-1].size,
    )
    machine.mem_map(low, (high - low | 0xFFF) + 1)
    machine.mem_map(OUT, END + 0x1000 - OUT)
    for section in executable.sections:
        machine.mem_write(section.start, section.data)
    words = [END, 0] if target == "x86-64" else [END, OUT, IN]
    machine.mem_write(STACK, b"".join(word.to_bytes(4, "little") for word in words))
    return machine, entry


def compare(folder, target, count, seed):
    rng, (syntax, _, registers, _, _) = Random(seed), TARGETS[target]
    functions = {f"f{i}": random_function(target, f"f{i}", rng) for i in range(count)}
    source = "\n".join([syntax, *(line for lines in functions.values() for line in lines)])
    executable, isa = Executable(link(folder, target, source)), ISAS[target]
    binary = Binary(executable, isa, Lifter(executable, isa))
    machine, entry = emulator(target, executable)
    bits = 8 * isa.word_bytes
    layout = Layout(len(registers), isa.word_bytes, bits, 1 << bits * len(registers), 1)
    parameters = Parameter("out", layout, is_input=False, is_output=True), Parameter("in", layout)
    for name, lines in functions.items():
        claim = Claim(name, parameters, ())
        traced = list(paths(binary, claim, (0, 1), (), lambda _: None, Conduct(), Budget(10**7)))
        for _ in range(8):
            words = [patterned(rng, bits, bits) for _ in registers]
            words = [rng.choice((word, word, words[0], rng.getrandbits(bits))) for word in words]
            data = b"".join(word.to_bytes(isa.word_bytes, "little") for word in words)
            machine.mem_write(IN, data)
            for register, value in entry.items():
                machine.reg_write(register, value)
            machine.emu_start(executable.symbols[name], END)
            expected = layout.split(int.from_bytes(machine.mem_read(OUT, len(data)), "little"))

            results = []
            for path in traced:
                ((unknown,),), (out,) = path.inputs, path.outputs
                nodes = cone([*out.limbs, *(branch.condition for branch in path.events)])
                values = evaluate(nodes, leaves_of({unknown: int.from_bytes(data, "little")}))
                assert all(value >> node.bits == 0 for node, value in values.items()), lines
                if all(values[branch.condition] == branch.is_taken for branch in path.events):
                    results.append([values.get(limb, limb) for limb in out.limbs])
            assert results == [expected], "\n".join([*lines, str(list(map(hex, words)))])


@pytest.mark.parametrize("target", TARGETS)
def test_random_instructions_do_what_they_do_in_unicorn(tmp_path, target):
    compare(tmp_path, target, count=80, seed=1)


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_many_more_of_them(tmp_path, target):
    compare(tmp_path, target, count=700, seed=2)
