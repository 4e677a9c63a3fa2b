import re

import pytest

from support import fieldlab, write_variant


@pytest.mark.full
def test_a_seeded_handful_of_faults_all_die_and_uniform_vectors_miss_some():
    done = fieldlab("mutate", "--field", "p434", "--count", "16", "--no-prove")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "(C)" in done.stdout and "(assembly)" in done.stdout
    faults, killed, by_uniform = map(
        int, re.search(r"^all +(\d+) +(\d+) \S+ +(\d+)", done.stdout, re.M).groups()
    )
    assert faults == killed == 16 > by_uniform


def test_a_survivor_is_reported_and_fails_the_command(tmp_path):
    start = (
        "void fp_half(fp *out, const fp *a) { fp two, t; fp_decode(&two, (uint8_t[FP_BYTES]){\n"
        '#include "two.tbl"\n}); /*here*/'
    )
    folder = write_variant(tmp_path, "mine", start + "fp_inv(&t, &two); fp_mul(out, a, &t); }", ["fp_half"])
    (folder / "two.tbl").write_text("2")  # a mutant needs every file of its variant, whatever the suffix
    (folder / "faults.toml").write_text(
        '[[fault]]\nkind = "wrong bound"\nfile = "code.c"\nfind = "/*here*/"\n'
        'replace = "if (a->w[0] == 0x1234567) two.w[0]++;"\n'
    )
    done = fieldlab("mutate", "--impls", folder, "--board", "host", "--field", "2^91*3^57-1")
    assert done.returncode == 1
    assert "survived: host mine 2^91*3^57-1: wrong bound at code.c:4" in done.stdout
