"""Every secret, victim and listener here is the test's own."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest

from fieldlab.base import process, sandbox
from fieldlab.base.cache import cached
from fieldlab.base.errors import UsageError, VariantFailure
from fieldlab.base.sandbox import Limits, Sandbox
from fieldlab.build.generate import run_generator
from fieldlab.build.variants import load_variants
from fieldlab.generator import Request
from fieldlab.unattended.check.change import examine
from fieldlab.unattended.check.submission import admit, sandbox_for
from support import fieldlab, write_variant

SECRET = "planted-secret-7f3a"

PRYING_GENERATOR = """
import os, socket
from pathlib import Path
from fieldlab.generator import Unsupported

def generate(request):
    said = []
    for name, attempt in dict(
        read=lambda: Path({secret!r}).read_text(),
        hidden=lambda: Path(__file__).with_name(".env").read_text(),
        environment=lambda: os.environ["PLANTED"],
        write=lambda: Path({victim!r}).write_text("x"),
        own_folder=lambda: Path(__file__).with_name("stray").write_text("x"),
        connect=lambda: socket.create_connection(("127.0.0.1", {port}), 5),
    ).items():
        try:
            said.append(f"{{name}} gave {{attempt()}}")
        except (OSError, KeyError):
            said.append(f"{{name}} denied")
    raise Unsupported(", ".join(said))
"""

PRYING_CODE = """
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
void fp_neg(fp *out, const fp *a) {{
    char text[64] = "denied";
    FILE *secret = fopen("{secret}", "r");
    if (secret && !fgets(text, sizeof text, secret)) abort();
    struct sockaddr_in to = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};
    int refused = connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&to, sizeof to);
    fprintf(stderr, "read %s, environment %s, write %s, connect %s\\n", text, getenv("PLANTED") ?: "denied",
            fopen("{victim}", "w") ? "done" : "denied", refused ? "denied" : "done");
    exit(1);
}}"""


def write_generator(parent, name, text):
    folder = parent / name
    folder.mkdir(parents=True)
    (folder / "generate.py").write_text(text)
    (folder / "variant.toml").write_text(
        f'[[variant]]\nname = "{name}"\nbase = "c-ref"\ngenerator = "generate.py"\n'
    )
    return folder


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def prying_check(tmp_path, listener, *options):
    """What a generator, a compiler and a running variant each had to say."""
    secret, submitted = tmp_path / "secret.h", tmp_path / "submitted"
    secret.write_text(f"#error {SECRET}")
    (tmp_path / "victims").mkdir()
    aims = {"secret": str(secret), "port": listener.getsockname()[1]}
    script = PRYING_GENERATOR.format(**aims, victim=str(tmp_path / "victims/of-generator"))
    (write_generator(submitted, "generator", script) / ".env").write_text(SECRET)
    write_variant(submitted, "compiler", f'#include "{secret}"', ["fp_neg"])
    write_variant(
        submitted, "native", PRYING_CODE.format(**aims, victim=tmp_path / "victims/of-code"), ["fp_neg"]
    )
    done = fieldlab("check", submitted, "--board=host", "--op=fp_neg", *options, env={"PLANTED": SECRET})
    assert done.returncode == 1, done.stderr
    said = {}
    for check in json.loads((tmp_path / "check-report/report.json").read_text())["checks"]:
        said.setdefault(check["variant"], check["detail"])
    return said, done.stdout + done.stderr


def test_submitted_code_reaches_no_secret_file_or_listener(tmp_path, listener):
    said, output = prying_check(tmp_path, listener)
    assert said["generator"].count("denied") == 6
    assert "No such file" in said["compiler"]
    assert "read denied, environment denied, write denied, connect denied" in said["native"]
    assert SECRET not in output
    assert not list((tmp_path / "victims").iterdir())
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_the_same_attempts_succeed_without_the_sandbox(tmp_path, listener):
    said, output = prying_check(tmp_path, listener, "--no-sandbox")
    assert all(SECRET in text and "denied" not in text for text in said.values()), said
    assert len(list((tmp_path / "victims").iterdir())) == 2
    assert "without a sandbox" in output
    listener.accept()[0].close()


def test_a_variant_that_never_ends_fails(tmp_path):
    source = (
        "#include <signal.h>\nvoid fp_neg(fp *o, const fp *a) { signal(SIGALRM, SIG_IGN); for (;;) pause(); }"
    )
    folder = write_variant(tmp_path, "endless", "#include <unistd.h>\n" + source, ["fp_neg"])
    done = fieldlab("check", folder, "--board=host", "--op=fp_neg", env={"FIELDLAB_DEADLINE": "1"})
    assert done.returncode == 1, done.stdout + done.stderr
    assert "| endless | host | p434 | **fail** |" in done.stdout


def generate_in_sandbox(folder, **limits):
    variant = load_variants([folder])[folder.name]
    with sandbox.entered(sandbox_for(variant, admit(folder), Limits(**limits))):
        return run_generator(folder / "generate.py", Request(folder.name, 11, "x86-64", 64, {}, {}))


@pytest.mark.parametrize(
    ("action", "limit", "said"),
    [
        ("pass", {"seconds": 1}, "1 s"),
        ("hoard = b'x' * (150 << 20)", {"memory_mb": 100}, "100 MB of memory"),
        (
            "[os.posix_spawnp('sleep', ['sleep', '200'], {}) for _ in range(10)]",
            {"processes": 8},
            "8 processes",
        ),
        ("print('x' * 1_500_000, flush=True)", {"output_mb": 1}, "1 MB of output"),
        ("open(sys.argv[2] + '/big', 'w').write('x' * 1_500_000)", {"output_mb": 1}, "1 MB of output"),
    ],
)
def test_a_generator_is_held_to_the_limits(tmp_path, action, limit, said):
    folder = write_generator(tmp_path, "greedy", f"import os, sys, time\n{action}\ntime.sleep(200)\n")
    with pytest.raises(VariantFailure, match=f"stopped it at the limit of {said}") as failure:
        generate_in_sandbox(folder, **limit)
    assert len(str(failure.value)) < 20_000


def test_a_reply_that_links_to_a_secret_is_not_followed(tmp_path):
    (tmp_path / "secret.json").write_text(json.dumps({"unsupported": SECRET}))
    script = (
        f"import os, sys\nos.symlink('{tmp_path}/secret.json', sys.argv[2] + '/reply.json')\nos._exit(0)\n"
    )
    with pytest.raises(VariantFailure, match=r"generate\.py failed"):
        generate_in_sandbox(write_generator(tmp_path, "linking", script))


def test_the_environment_of_bubblewrap_itself_holds_no_secret(monkeypatch):
    monkeypatch.setenv("PLANTED", SECRET)
    with sandbox.entered(Sandbox(Limits())):
        output = process.run(["sh", "-c", "cat /proc/[0-9]*/environ"]).stdout
    assert "HOME=/tmp" in output
    assert SECRET not in output


def test_a_submission_can_use_the_shared_cache_and_cannot_change_it(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_CACHE", str(tmp_path / "cache"))
    folders = [write_generator(tmp_path / "submitted", name, "") for name in ("one", "two")]
    variants, tree = load_variants(folders), admit(tmp_path / "submitted")
    one, two = (sandbox_for(variants[name], tree, Limits()) for name in ("one", "two"))

    def entry(confinement, key, script):
        with sandbox.entered(confinement):
            return cached("test", key, lambda out: process.run(["sh", "-c", script], cwd=out)) / "file"

    trusted = entry(None, "a", "echo trusted >file")
    assert entry(one, "a", "echo poison >file") == trusted
    poisoned = entry(one, "b", f"echo poison | tee file {trusted} ../../stray")
    assert (poisoned.read_text(), trusted.read_text()) == ("poison\n", "trusted\n")
    assert not list(tmp_path.rglob("stray"))
    assert entry(two, "b", f"cat {poisoned} >file || echo unseen >file").read_text() == "unseen\n"
    assert entry(None, "b", "echo trusted >file").read_text() == "trusted\n"

    (folders[0] / "generate.py").write_text("# another pull request, in the same place")
    edited = sandbox_for(variants["one"], admit(tmp_path / "submitted"), Limits())
    assert edited.cache != one.cache


def test_on_a_physical_board_only_builds_are_confined(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLAB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "device").touch()
    probe, statuses = ["test", "-e", tmp_path / "device"], []
    with sandbox.entered(Sandbox(Limits(), builds_only=True)):
        statuses.append(process.run(probe).returncode)
        cached("test", "key", lambda _: statuses.append(process.run(probe).returncode))
    assert statuses == [0, 1]


@pytest.mark.parametrize(
    "line",
    [
        'include_dirs = ["/usr"]',
        'include_dirs = [".."]',
        'generator = "../outside.py"',
        'generator = ".a.py"',
    ],
)
def test_a_manifest_cannot_name_what_is_outside_its_tree(tmp_path, line):
    folder = write_variant(tmp_path, "reaching", "", extra=line)
    (tmp_path / "outside.py").touch()
    (folder / ".a.py").touch()
    with pytest.raises(UsageError, match=r"leads (outside|to a hidden file)"):
        examine(folder)


def test_links_pipes_and_bulk_are_refused_unread(tmp_path):
    (tmp_path / "secret").write_text(f"{SECRET} = 1")
    folder = write_variant(tmp_path, "linking", "")
    manifest = folder / "variant.toml"
    manifest.unlink()
    manifest.symlink_to(tmp_path / "secret")
    with pytest.raises(UsageError, match=r"the link .* leads outside"):
        examine(folder)
    manifest.unlink()
    os.mkfifo(manifest)
    with pytest.raises(UsageError, match="neither a file nor a folder"):
        examine(folder)
    manifest.unlink()
    with manifest.open("w") as file:
        file.truncate(65 << 20)
    with pytest.raises(UsageError, match="beyond the limits"):
        examine(folder)


@pytest.mark.parametrize("is_installed", [False, True])
def test_without_a_working_sandbox_nothing_runs(tmp_path, is_installed):
    folder = write_generator(tmp_path, "eager", f"open('{tmp_path}/ran', 'w')")
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "test").symlink_to("/usr/bin/test")
    if is_installed:
        (tools / "bwrap").write_text(
            "#!/bin/sh\necho 'bwrap: No permissions to create new namespace'; exit 1"
        )
        (tools / "bwrap").chmod(0o755)
    done = fieldlab("check", folder, env={"PATH": f"{tools}:{Path(sys.executable).parent}"})
    assert done.returncode == 3
    assert "no working sandbox" in done.stderr
    assert ("No permissions" if is_installed else "cannot run bwrap") in done.stderr
    assert not (tmp_path / "ran").exists()
