import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fieldlab.base.errors import UsageError
from fieldlab.model.fields import parse_field
from fieldlab.model.workloads.rsp import read_rsp

_rng = Random(1)
RECORDS = [
    {
        key: _rng.randbytes(size)
        for key, size in {"seed": 48, "pk": 330, "sk": 374, "ct": 346, "ss": 16}.items()
    }
    for _ in range(2)
]
# The second record's `count` is on line 10.
TEXT = "# SIKEp434\n\n" + "".join(
    f"count = {count}\n" + "".join(f"{key} = {value.hex().upper()}\n" for key, value in record.items()) + "\n"
    for count, record in enumerate(RECORDS)
)

RESPELLINGS = [
    str.lower,
    str.upper,
    lambda text: text.replace(" = ", "="),
    lambda text: text.replace("=", "\t =  "),
    lambda text: text.replace("\n", " \n\n  "),
    lambda text: text.replace("\n\n", "\n"),
    lambda text: text.replace("\n", "  # note\n# more = 1\n"),
    lambda text: "[L = 16]\n" + text.rstrip(),
]


def read(tmp_path, text, field=None):
    path = tmp_path / "answers.rsp"
    path.write_bytes(text.encode())
    return read_rsp(path, field and parse_field(field))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(RESPELLINGS), max_size=3), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans()
)
def test_spelling_does_not_change_the_records(tmp_path, respellings, newline, has_mark):
    text = TEXT
    for respell in respellings:
        text = respell(text)
    mark = "\ufeff" if has_mark else ""
    field, answers = read(tmp_path, mark + text.replace("\n", newline))
    assert field.name == "p434"
    assert [{"seed": answer.seed, **answer.values} for answer in answers] == RECORDS


@pytest.mark.parametrize(
    ("text", "field", "message"),
    [
        ("", None, "line 1: the file ends with no records"),
        ("# SIKEp434\n\n# nothing\n", None, "line 3: the file ends with no records"),
        (TEXT[: TEXT.rindex("ct =")], None, "line 13: the record from line 10 is truncated: it lacks ct, ss"),
        (TEXT.rstrip()[:-2], None, "line 15: `ss` has the wrong length: 30 .* needs 32"),
        (TEXT.replace("pk = ", "pk = 00", 1), None, "line 5: `pk` has the wrong length"),
        (TEXT.replace("ss = ", "ss = G", 1), None, "line 8: `ss` holds 'G'"),
        (TEXT, "p503", "line 5: these are keys for p434, not for p503"),
        (TEXT, "csidh512", "cannot be for csidh512"),
        (re.sub(r"(pk|sk|ct) = ", r"\g<0>00", TEXT), None, "line 5: .*fits no named field"),
        (re.sub(r"(pk|sk|ct|ss) = \w+", r"\1 =", TEXT), None, "line 5: `pk` is empty"),
        (TEXT.replace("count = 1\n", ""), None, "line 10: `seed` is repeated from line 4"),
        (TEXT.replace("count = 0\n", ""), None, "line 3: a record starts with `count`"),
        (TEXT.replace("count = 1", "count = one"), None, "line 10: count must be a decimal number"),
        (TEXT.replace("ss =", "mlen =", 1), None, "line 8: expected `key = value`"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_damaged_file_names_the_line(tmp_path, text, field, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text, field)
