"""Git repositories for tests."""

import shutil
import subprocess
import sys

from support import ROOT

# A correct fp_neg whose speed is set by a count of idle instructions.
NEGATION = """
void fp_neg(fp *out, const fp *a) {
    static const fp zero;
    __asm__ volatile(".rept %d\\n nop\\n .endr");
    fp_sub(out, &zero, a);
}"""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, subject="Change"):
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD")


def copy_of_checkout(folder):
    """The project's files as they are now, committed or not."""
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def lend_environment(clone):
    """Lets the clone's ./lab use this Python environment, in place of installing its own."""
    python = clone / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"')
    python.chmod(0o755)
    stamp = "cat pyproject.toml constraints.txt | sha256sum >.venv/.installed-base"
    subprocess.run(stamp, shell=True, cwd=clone, check=True)
    return clone


def set_negation(folder, idle_instructions):
    (folder / "code.c").write_text("#include <fieldlab/fp.h>\n" + NEGATION % idle_instructions + "\n")
