import pytest

from fieldlab.base.config import load_config
from fieldlab.base.errors import UsageError
from fieldlab.boards.facts import load_boards
from fieldlab.build.variants import load_variants

GOOD = '[[variant]]\nname = "mine"\nbase = "c-ref"\nprovides = ["fp_mul"]\nsources = ["mul.c"]\n'


def load(folder, manifest):
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "mul.c").touch()
    (folder / "variant.toml").write_bytes(manifest if isinstance(manifest, bytes) else manifest.encode())
    return load_variants([folder])


def test_a_manifest_saved_on_windows_loads(tmp_path):
    variant = load(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n"))["mine"]
    assert [each.name for each in variant.lineage] == ["mine", "c-ref"]


def test_a_folder_of_variants_loads(tmp_path):
    load(tmp_path / "all" / "one", GOOD)
    load(tmp_path / "all" / "two", GOOD.replace("mine", "yours"))
    assert {"mine", "yours", "c-ref"} <= set(load_variants([tmp_path / "all"]))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("", "at least one"),
        ("[[variant]\n", "not valid TOML.*line 1"),
        (GOOD.replace("[[variant]]", "[variant]"), r"written as \[\[variant\]\]"),
        (GOOD.replace("[[variant]]\n", ""), "unknown key 'name'"),
        (GOOD.replace('name = "mine"\n', ""), "key 'name' is required"),
        (GOOD.replace("mine", "my variant"), "key 'name'"),
        (GOOD.replace("mine", "c-ref"), "already defined"),
        (GOOD.replace("provides", "provide"), "did you mean 'provides'"),
        (GOOD.replace('["fp_mul"]', '"fp_mul"'), "key 'provides': expected a valid list"),
        (GOOD.replace("fp_mul", "fp_mult"), "key 'provides'.*Did you mean 'fp_mul'"),
        (GOOD.replace('"c-ref"', '"cref"'), "key 'base'.*Did you mean 'c-ref'"),
        (GOOD.replace('"c-ref"', '"mine"'), "cycle"),
        (GOOD.replace("mul.c", "gone.c"), "key 'sources'.*no file 'gone.c'"),
        (GOOD.replace("mul.c", "mul.rs"), "key 'sources': expected .c"),
        (GOOD.replace('sources = ["mul.c"]', ""), "key 'sources' is required"),
        (GOOD + 'range = "lazy"', "key 'range': expected a formula"),
        (GOOD + 'targets = ["cortex-m3"]', "key 'targets'.*Did you mean 'cortex-m4'"),
        (GOOD + 'fields = ["2^255-21"]', "key 'fields'.*composite"),
        (GOOD + 'representation = "opaque"', "element_bytes"),
        (GOOD.encode("utf-16"), "not UTF-8"),
        pytest.param(GOOD + "#" * 2**20, "larger than the limit", id="oversized"),
    ],
)
def test_a_broken_manifest_names_its_file_and_the_cause(tmp_path, manifest, cause):
    with pytest.raises(UsageError, match=rf"variant\.toml.*{cause}"):
        load(tmp_path, manifest)


def test_a_configured_board_changes_only_what_it_names(tmp_path):
    (tmp_path / "fieldlab.toml").write_text(
        '[[board]]\nname = "mine"\nlike = "host"\nbudget = { pairs = 9 }\ncore = 0'
    )
    boards = load_boards(load_config())
    assert (boards["mine"].budget.pairs, boards["mine"].options) == (9, {"core": 0})
    assert boards["mine"].budget.fp2 == boards["host"].budget.fp2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[boards]]", "did you mean 'board'"),
        ('[[board]]\nlike = "host"', "key 'name' is required"),
        ('[[board]]\nname = "x"\nlike = "hots"', "Did you mean 'host'"),
        ('[[board]]\nname = "host"\nbudget = { pairs = 0 }', "key 'budget.pairs'"),
        ('[[board]]\nname = "host"\n[[board]]\nname = "host"', "listed twice"),
    ],
)
def test_a_broken_configuration_names_the_cause(tmp_path, text, cause):
    (tmp_path / "fieldlab.toml").write_text(text)
    with pytest.raises(UsageError, match=rf"fieldlab\.toml.*{cause}"):
        load_boards(load_config())
