"""Following calls into one image."""

import dataclasses
import io
from collections.abc import Collection, Mapping

from fieldlab.base.numbers import round_up
from fieldlab.machine.isa import ISAS
from fieldlab.machine.taint import pcode, steps
from fieldlab.machine.taint.blocks import Blocks
from fieldlab.machine.taint.calls import Board, Call, Outcome
from fieldlab.machine.taint.engine import Engine
from fieldlab.machine.taint.steps import PAGE_BYTES, CannotFollow, Code, Event, Question, constant, packed

DECLASSIFY = "agent_declassify"

# The stack lies below this address and the operands above it. No board has anything there.
_SCRATCH = 0x6800_0000
_SCRATCH_BYTES = 8 << 20
_RETURN_ADDRESS = _SCRATCH + _SCRATCH_BYTES
_LINE_BYTES = 64
_THREAD_REGISTERS = {"x86-64": "FS_OFFSET", "x86-32": "GS_OFFSET"}
_OF_UNKNOWNS = {Event.BRANCH: "a branch on", Event.DIVISION: "a division of"}


class _Declassifies(Exception):
    """Code that may not."""


class Follower:
    """`operations` has each one's number of arguments. Those in `trusted` may declassify."""

    def __init__(
        self,
        library: str,
        blocks: Blocks,
        board: Board,
        operations: Mapping[str, int],
        trusted: Collection[str],
    ) -> None:
        executable, target = blocks.executable, blocks.target
        self._executable, self._blocks, self._isa, self._board = executable, blocks, ISAS[target], board
        self._operations = {executable.symbols[name]: count for name, count in operations.items()}
        self._trusted = {executable.symbols[name] for name in trusted}
        self._registers = registers = self._blocks.registers
        self._stack_pointer = registers[self._isa.stack_pointer]
        self._link = registers[self._isa.link] if self._isa.link else None
        self._engine = Engine(
            library, self._blocks.data_registers, self._stack_pointer, self._link, self._page
        )
        self._thread_pointer = board.thread_pointer()
        self._engine.set(registers[_THREAD_REGISTERS.get(target, pcode.THREAD_POINTER)], self._thread_pointer)
        if "__global_pointer$" in executable.symbols:
            self._engine.set(registers["gp"], executable.symbols["__global_pointer$"])
        self._declassified: io.BytesIO | None = None

    def close(self) -> None:
        self._engine.close()

    def follow(self, call: Call) -> Outcome:
        """First the quick way, which knows fewer public values and so can only raise more alarms."""
        state = self._engine.state
        state.interpreted = state.summarised = 0
        self._declassified = None
        state.forgets_results = True
        outcome, wrote_static_data = self._follow_until_steady(call)
        if not outcome.is_clean:
            state.forgets_results = False
            exact, _ = self._follow_until_steady(call)
            # With other static data, the second try may have missed the path of the first.
            if not (exact.is_clean and wrote_static_data and outcome.leak):
                outcome = exact
        return dataclasses.replace(
            outcome,
            declassified_bytes=self._declassified.tell() if self._declassified else 0,
            interpreted=state.interpreted,
            summarised=state.summarised,
        )

    def _follow_until_steady(self, call: Call) -> tuple[Outcome, bool]:
        """A call that writes static data is followed again, since the next one may take another path."""
        outcome = self._follow_once(call)
        wrote_static_data = self._engine.end_call()
        if wrote_static_data and outcome.is_clean:
            outcome = self._follow_once(call)
            self._engine.end_call()
        return outcome, wrote_static_data

    def _follow_once(self, call: Call) -> Outcome:
        names = [operand.secret for operand in call.operands if operand.secret]
        labels = {name: 1 << min(i, steps.OPERAND_BITS - 1) for i, name in enumerate(names)}
        state = self._engine.state
        if self._declassified:
            self._declassified.seek(0)
        try:
            addresses = self._begin(call, labels)
            event = self._run(state.interpreted + call.instructions_max)
            if event is None:
                pairs = zip(addresses, call.operands, strict=True)
                return Outcome(outputs=tuple(self._shown(address, each.size) for address, each in pairs))
            if state.label == steps.UNKNOWN:
                what = _OF_UNKNOWNS.get(event, "an address from")
                raise CannotFollow(f"{what} a value that is no secret but that it does not compute")
        except CannotFollow as obstacle:
            return self._at_instruction(Outcome(obstacle=str(obstacle)))
        except _Declassifies:
            state.instruction = state.calls[(state.call_count - 1) % steps.RECENT_CALLS]
            return self._at_instruction(Outcome(leak="DECLASSIFY"))
        labels["a secret that an earlier call left in static data"] = steps.EARLIER
        secrets = tuple(name for name, label in labels.items() if label & state.label)
        return self._at_instruction(Outcome(leak=event.name, secrets=secrets))

    def _begin(self, call: Call, labels: Mapping[str, int]) -> list[int]:
        """Lays out the operands and the arguments. Returns the operands' addresses."""
        engine, isa, word = self._engine, self._isa, self._isa.word_bytes
        engine.start_call(self._executable.symbols[call.function])
        addresses, free = [], _SCRATCH
        for operand in call.operands:
            addresses.append(round_up(free + _LINE_BYTES, _LINE_BYTES) + operand.misalignment)
            free = addresses[-1] + operand.size
            if operand.secret:
                engine.write(addresses[-1], bytes(operand.size), labels[operand.secret])
            else:
                engine.write(addresses[-1], bytes.fromhex(operand.content))

        on_stack = max(0, len(call.arguments) - len(isa.arguments))
        stack = (_SCRATCH - on_stack * word) & -isa.stack_alignment
        for position, index in enumerate(call.arguments):
            operand, value, label = call.operands[index], addresses[index], 0
            if operand.is_by_value:
                value = int.from_bytes(bytes.fromhex(operand.content), "little")
                label = labels.get(operand.secret, 0)
            if position < len(isa.arguments):
                engine.set(self._registers[isa.arguments[position]], value, label)
            else:
                engine.write(
                    stack + (position - len(isa.arguments)) * word, value.to_bytes(word, "little"), label
                )
        if self._link:
            engine.set(self._link, _RETURN_ADDRESS)
        else:
            stack -= word
            engine.write(stack, _RETURN_ADDRESS.to_bytes(word, "little"))
        engine.set(self._stack_pointer, stack)
        return addresses

    def _run(self, limit: int) -> Event | None:
        """To the return, or to the event that a labelled value causes."""
        engine, state = self._engine, self._engine.state
        while state.interpreted < limit:
            match event := engine.run():
                case Event.RUNNING:
                    pass
                case Event.NEEDS_BLOCK if state.wanted == _RETURN_ADDRESS:
                    return None
                case Event.NEEDS_BLOCK:
                    self._add_block(state.wanted)
                case Event.ASKS:
                    self._answer(Question(state.wanted))
                case Event.STOPPED:
                    raise CannotFollow(self._blocks.obstacles[state.instruction])
                case Event.TOO_DEEP:
                    raise CannotFollow(f"operations nested {steps.FRAMES} deep")
                case _:
                    return event
        raise CannotFollow(f"more than {limit:,} instructions that do not repeat")

    def _add_block(self, address: int) -> None:
        code, isa = self._blocks.at(address), self._isa
        if address == self._executable.symbols.get(DECLASSIFY):
            code = packed(Code.ASK, a=constant(Question.DECLASSIFY, 1)) + code
        signature = None
        if (count := self._operations.get(address)) is not None:
            registers = [self._registers[name] for name in isa.arguments[:count]]
            stack_words = count - len(registers)
            if self._link:
                registers.append(self._link)
            else:
                stack_words += 1
            signature = [*registers, self._stack_pointer], stack_words * isa.word_bytes
        self._engine.add_block(address, code, signature)

    def _page(self, address: int) -> bytes | None:
        if _SCRATCH - _SCRATCH_BYTES <= address < _SCRATCH + _SCRATCH_BYTES:
            return None
        sections = self._executable.sections
        is_in_image = any(each.start - PAGE_BYTES < address < each.start + each.size for each in sections)
        if not is_in_image and not self._thread_pointer:  # reading a device could change it
            raise CannotFollow(f"an access to a device or the heap, near {address:#x}")
        constants = self._executable.section_at(address)
        if (
            constants
            and not constants.is_writable
            and address + PAGE_BYTES <= constants.start + constants.size
        ):
            return constants.read(address, PAGE_BYTES)
        return self._board.read(address, PAGE_BYTES)

    def _answer(self, question: Question) -> None:
        if question is Question.DECLASSIFY:
            self._declassify()
            return
        engine, registers = self._engine, self._registers
        (leaf, is_known), (subleaf, has_subleaf) = engine.get(registers["EAX"]), engine.get(registers["ECX"])
        if question is Question.XGETBV:
            answer = {"AX": self._board.xgetbv(), "DX": 0}
        elif is_known:
            words = self._board.cpuid(leaf, subleaf if has_subleaf else 0)
            answer = dict(zip(("AX", "BX", "CX", "DX"), words, strict=True))
        else:
            raise CannotFollow("a CPUID of an unknown leaf")
        for name, value in answer.items():
            engine.set(registers[("R" if self._isa.word_bytes == 8 else "E") + name], value)

    def _argument(self, position: int) -> int:
        word = self._isa.word_bytes
        if self._isa.arguments:
            value, is_known = self._engine.get(self._registers[self._isa.arguments[position]])
        else:
            stack, _ = self._engine.get(self._stack_pointer)
            data, labels = self._engine.read(stack + (position + 1) * word, word)
            value, is_known = int.from_bytes(data, "little"), not any(labels)
        if not is_known:
            raise CannotFollow("a ct_declassify whose address or length is not public")
        return value

    def _declassify(self) -> None:
        """The bytes take the values that they have in a real call."""
        state = self._engine.state
        if not self._trusted.issuperset(state.operations[: state.depth]):
            raise _Declassifies
        if self._declassified is None:
            self._declassified = io.BytesIO(self._board.declassified())
        length = self._argument(1)
        values = self._declassified.read(length)
        if len(values) < length:
            raise CannotFollow("more declassified bytes than the board recorded")
        self._engine.write(self._argument(0), values)
        self._engine.forbid_summaries()

    def _shown(self, address: int, size: int) -> str:
        parts = [
            self._engine.read(address + i, min(PAGE_BYTES, size - i)) for i in range(0, size, PAGE_BYTES)
        ]
        return "".join(
            "??" if label else f"{value:02x}" for part in parts for value, label in zip(*part, strict=True)
        )

    def _at_instruction(self, outcome: Outcome) -> Outcome:
        state = self._engine.state
        recent = range(state.call_count - 1, max(0, state.call_count - steps.RECENT_CALLS) - 1, -1)
        mask = ~1 if self._isa.has_thumb else ~0
        callers = tuple(state.calls[i % steps.RECENT_CALLS] & mask for i in recent)
        text = self._blocks.text(state.instruction)
        return dataclasses.replace(
            outcome, address=state.instruction & mask, instruction=text, callers=callers
        )
