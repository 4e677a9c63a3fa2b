"""`fieldlab emulate`, and the STM32F407 that it offers to images which know nothing of fieldlab."""

import re
import struct
import subprocess
import sys

import pytest

from arm_support import a8_program, bare_image, driver_and_image, run_bare, twin_program
from support import fieldlab

SHOUT = "void run(void) { for (;;) put(get() & ~0x20); }"


def test_an_image_talks_on_standard_input_and_output(tmp_path):
    text = "lower" * 5000
    done = fieldlab("emulate", "--board", "m4-virtual", bare_image(tmp_path, SHOUT), stdin=text)
    assert (done.returncode, done.stdout) == (0, text.upper())
    assert re.search(r"input after its end\n\d+ instructions, \d+ modelled cycles, .* M instr", done.stderr)


def test_the_limit_stops_an_endless_image(tmp_path):
    image = bare_image(tmp_path, "void run(void) { for (;;) REG(0x20010000)++; }")
    done = fieldlab("emulate", image, "--max-cycles", 5000, stdin="")
    assert done.returncode == 1
    assert re.search(r"limit on cycles\n\d+ instructions, 500\d modelled", done.stderr)


def semihosting(request, argument):
    operands = f'"r"({request}), "r"({argument})'
    return f'__asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xAB" : : {operands} : "r0", "r1");'


@pytest.mark.parametrize(
    ("ending", "status", "reason"),
    [
        ("", 0, "breakpoint"),
        ("for (;;);", 0, "branch to itself"),
        ('__asm__("wfe; yield; wfi");', 0, "asleep"),
        ("REG(0xE000E014) = 23999; REG(0xE000E010) = 7; for (;;);", 0, "branch to itself"),
        ("REG(0xE000ED0C) = 0x05FA0004; for (;;);", 0, "reset request"),
        (semihosting(0x18, 0x20026), 0, "semihosting exit"),
        (semihosting(0x18, 0x20023), 1, "reports a failure"),
        ("REG(0x70000000) = 1;", 1, "fault at 0x0800.*cannot write memory near 0x70000000"),
        ("((void (*)(void))0x08000100)();", 1, "Thumb bit"),
        ('__asm__("svc 0");', 1, "no handler for exception 11"),
    ],
)
def test_ways_to_end(tmp_path, ending, status, reason):
    done = run_bare(tmp_path, f"void on_tick(void) {{}} void run(void) {{ put('a'); {ending} }}")
    assert (done.returncode, done.stdout) == (status, "a")
    assert re.search(reason, done.stderr)


def test_a_fault_handler_runs_and_the_fault_is_still_reported(tmp_path):
    source = 'void on_fault(void) { print(REG(0xE000ED28)); for (;;); } void run(void) { __asm__("udf 0"); }'
    done = run_bare(tmp_path, source)
    assert (done.returncode, done.stdout) == (1, f"{1 << 16}\n")
    assert "undefined instruction" in done.stderr


def test_start_up_code_finds_what_it_waits_for(tmp_path):
    source = f"""void run(void) {{
        REG(0x40023800) |= 1 << 16;                      while (!(REG(0x40023800) & 1 << 17));
        REG(0x42000000 + 32 * 0x23800 + 4 * 24) = 1;     while (!(REG(0x40023800) & 1 << 25));
        REG(0x40023808) |= 2;                            while ((REG(0x40023808) & 12) != 8);
        *(volatile uint8_t *)0x40023C00 = 5;             while ((REG(0x40023C00) & 7) != 5);
        while (!(REG(0x40007004) & 1 << 14));
        while (!(REG(0x50060804) & 1));
        print(REG(0x50060808) != REG(0x50060808));
        REG(0x40020C18) = 0xF000; REG(0x40020C18) = 0x10000000; print(REG(0x40020C14) >> 12);
        REG(0x10000000) = 7; print(REG(0x10000000));
        REG(0x20010000) = 0; REG(0x22000000 + 32 * 0x10000 + 4 * 9) = 1; print(REG(0x20010000));
        {semihosting(4, '"done"')}
    }}"""
    assert run_bare(tmp_path, source).stdout.split() == ["1", "14", "7", "512", "done"]


def test_the_cycle_counter_runs_only_while_enabled(tmp_path):
    source = """void run(void) {
        REG(0xE0001000) &= ~1; CYCCNT = 0xFFFFFFF0; print(CYCCNT);
        REG(0xE0001000) |= 1; __asm__ volatile(".rept 100; nop; .endr"); print(CYCCNT / 16);
        uint32_t read = 0; /* within an IT block, where Unicorn is easily confused */
        __asm__ volatile("cmp r0, r0; itt eq; ldreq %0, [%1]; moveq %0, #1; cmp %0, #0; b 1f; 1: adds %0, #2"
                         : "+l"(read) : "l"(&CYCCNT) : "cc");
        print(read);
    }"""
    assert run_bare(tmp_path, source).stdout.split() == [str(0xFFFFFFF0), "5", "3"]


def test_systick_interrupts_on_time_and_leaves_the_computation_alone(tmp_path):
    source = """
    volatile uint32_t ticks; volatile float noise;
    void on_tick(void) { ticks++; noise = noise * 3 + 1; }
    __attribute__((noipa)) static uint32_t work(void) {
        uint64_t sum = 1; float f = 0;
        for (uint32_t i = 0; i < 200000; i++) { sum = sum * 3 + (sum >> 40 & 1 ? i : 7); f += 0.5f; }
        return (uint32_t)(sum >> 20) + (uint32_t)f;
    }
    void run(void) {
        const uint32_t quiet = work();
        REG(0xE000E014) = 999; REG(0xE000E018) = 0; CYCCNT = 0; REG(0xE000E010) = 7;
        print(work() == quiet);
        for (const uint32_t until = ticks + 50; ticks < until;) __asm__ volatile("wfi");
        print(CYCCNT / 1000 - ticks);
        print(ticks > 1000);
        REG(0xE000E010) = 1; REG(0xE000E018) = 0; CYCCNT = 0;  /* polled, at an eighth of the clock */
        while (!(REG(0xE000E010) & 1 << 16));
        print((CYCCNT + 50) / 100);
    }"""
    assert run_bare(tmp_path, source).stdout.split() == ["1", "0", "1", "80"]


def test_exceptions_nest_by_priority_on_both_stacks(tmp_path):
    source = """
    static uint32_t ipsr(void) { uint32_t n; __asm__ volatile("mrs %0, ipsr" : "=r"(n)); return n; }
    void on_pendsv(void) { print(ipsr()); REG(0xE000ED04) = 1 << 26; __asm__("isb"); print(ipsr()); }
    void on_tick(void) { print(ipsr()); }
    void on_svc(void) { REG(0xE000ED04) = 1 << 28; __asm__ volatile("isb"); print(ipsr()); }
    void run(void) {
        REG(0xE000ED20) = 0x00F00000;
        __asm__ volatile("msr psp, %0; msr control, %1; isb; svc 0" : : "r"(0x20018004), "r"(2) : "memory");
        uint32_t sp; __asm__ volatile("mov %0, sp" : "=r"(sp)); print(sp - 0x20018000);
        __asm__ volatile("cpsid i"); REG(0xE000ED04) = 1 << 26; __asm__ volatile("isb"); print(ipsr());
        __asm__ volatile("cpsie i; isb; bkpt");
    }"""
    assert run_bare(tmp_path, source).stdout.split() == ["11", "14", "15", "14", "4", "0", "15"]


def test_input_can_arrive_by_interrupt(tmp_path):
    source = """void on_usart(void) { put((char)(REG(0x40004404) + 1)); }
    void run(void) { REG(0x4000440C) = 0x202C; REG(0xE000E104) = 1 << 6; for (;;) __asm__("wfi"); }"""
    done = run_bare(tmp_path, source, stdin="HAL")
    assert (done.returncode, done.stdout) == (0, "IBM")


def test_code_in_ram_can_be_rewritten(tmp_path):
    source = """void run(void) {
        for (uint32_t i = 1; i <= 3; i++) {
            REG(0x20010000) = 0x47702000 + i; /* movs r0, #i; bx lr */
            __asm__ volatile("dsb; isb");
            print(((uint32_t (*)(void))0x20010001)());
        }
    }"""
    assert run_bare(tmp_path, source).stdout.split() == ["1", "2", "3"]


def test_other_files_are_refused_with_the_reason(tmp_path):
    image = bare_image(tmp_path, SHOUT).read_bytes()
    vectors = image.index(struct.pack("<I", 0x20020000))
    files = {
        "not an ELF file": b"\x00\x00\x02\x20" * 64,
        "truncated": image[:200],
        "vector table": image[:vectors] + bytes(8) + image[vectors + 8 :],
        "not an STM32F407 image": driver_and_image("a8-virtual", "tricks")[1].path.read_bytes(),
    }
    for reason, content in files.items():
        (tmp_path / "bad.elf").write_bytes(content)
        done = subprocess.run([twin_program("cortex-m4"), "bad.elf", "0"], capture_output=True, text=True)
        assert (done.returncode, reason in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([sys.executable], "not for little-endian 32-bit Arm"),
        (["x.elf", "word"], "takes no arguments"),
        (["absent.elf"], "no such file"),
        (["--board", "host", "x.elf"], "runs STM32F407 images"),
    ],
)
def test_bad_usage(arguments, message):
    done = fieldlab("emulate", *arguments, stdin="")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


LINUX_PROGRAM = r"""
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct perf_event_attr event = {.size = sizeof event, .disabled = 1, .exclude_kernel = 1};
    printf("%d ", syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0 && errno == EINVAL);
    event.exclude_kernel = 0;
    const int counter = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    const clock_t start = clock();
    ioctl(counter, PERF_EVENT_IOC_ENABLE, 0);
    __asm__ volatile("movw r0, #50000; 1: add r1, r1; subs r0, #1; bne 1b" : : : "r0", "r1", "cc");
    ioctl(counter, PERF_EVENT_IOC_DISABLE, 0);
    long long cycles;
    read(counter, &cycles, sizeof cycles);
    printf("%lld %ld %c %s", cycles / 1000, (clock() - start) / 10, getchar(), argv[1]);
    fflush(stdout);
    if (argc > 2)
        __asm__ volatile("vldr d0, [%0]" : : "r"(((long)argv & ~3) + atoi(argv[2])));
    while (argc > 3)
        continue;
    return argv[1][0] != 'a';
}
"""


@pytest.mark.full
def test_a_linux_program_runs_on_the_cortex_a8(tmp_path):
    program = a8_program(tmp_path, LINUX_PROGRAM)
    for arguments, status, ending in [
        (["a b"], 0, "exit status 0"),
        (["-b"], 1, "exit status 1"),
        (["a", "2"], 1, "Bus error at 0x"),
        (["a", "0", "loop"], 1, "limit on cycles"),
    ]:
        done = fieldlab(
            "emulate", "--board=a8-virtual", "--max-cycles=999999", "--", program, *arguments, stdin="x"
        )
        assert (done.returncode, done.stdout) == (status, f"1 100 10 x {arguments[0]}"), done.stderr
        assert re.search(rf"{ending}.*\n\d+ instructions, \d+ modelled cycles", done.stderr)
    done = fieldlab("emulate", "--board", "a8-virtual", sys.executable, stdin="")
    assert (done.returncode, "not for little-endian 32-bit Arm" in done.stderr) == (2, True), done.stderr
