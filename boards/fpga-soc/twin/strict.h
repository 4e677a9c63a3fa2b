// What silicon lets pass: accesses beyond an operand and data below the stack pointer, between
// board_strict_begin and board_strict_end. firmware/soc_board.c drives it through registers that only a twin
// has.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

class Strict {
    static constexpr uint32_t STACK_START = 0x10000000, STACK_BYTES = 48 * 1024;

    // Counted from the watch's first register. soc_board.c has the same numbers.
    enum { ADDRESS = 1, FORBID, ALLOW, END, OFFENCE = 12, PLACE };
    enum { NONE, READ_PAST_OPERAND, WRITE_PAST_OPERAND, DATA_BELOW_STACK };

    struct Range {
        uint32_t start, bytes;

        bool holds(uint32_t address, uint32_t size) const {
            return address >= start && address - start + size <= bytes;
        }
    };

    Range arena = {};
    std::vector<Range> operands;
    std::bitset<STACK_BYTES> written_below;
    uint32_t next_address = 0, offence = NONE, place = 0;

    uint32_t offence_of(bool is_store, uint32_t address, uint32_t size, uint32_t stack_pointer) {
        if (arena.holds(address, 1)) {
            for (const Range &operand : operands)
                if (operand.holds(address, size))
                    return NONE;
            return is_store ? WRITE_PAST_OPERAND : READ_PAST_OPERAND;
        }
        // Only reading it back is at fault: wiping the stack after use is harmless.
        if (Range{STACK_START, STACK_BYTES}.holds(address, size))
            for (uint32_t byte = address; byte < address + size; byte++) {
                if (is_store)
                    written_below[byte - STACK_START] = byte < stack_pointer;
                else if (byte < stack_pointer || written_below[byte - STACK_START])
                    return DATA_BELOW_STACK;
            }
        return NONE;
    }

  public:
    bool is_on() const {
        return arena.bytes != 0;
    }

    void write(unsigned index, uint32_t value) {
        if (index == ADDRESS) {
            next_address = value;
        } else if (index == FORBID) {
            arena = {next_address, value};
            operands.clear();
            written_below.reset();
            offence = NONE;
        } else if (index == ALLOW) {
            operands.push_back({next_address, value});
        } else if (index == END) {
            arena = {};
        }
    }

    // Zero for the watch's own words.
    uint32_t read(unsigned index) const {
        return index == OFFENCE ? offence : index == PLACE ? place : 0;
    }

    void retire(uint32_t pc, uint32_t instruction, uint32_t data_address, uint32_t stack_pointer) {
        const bool is_load = (instruction & 0x7F) == 0x03, is_store = (instruction & 0x7F) == 0x23;
        if ((is_load || is_store) && offence == NONE) {
            offence = offence_of(is_store, data_address, 1u << (instruction >> 12 & 3), stack_pointer);
            place = pc;
        }
    }
};
