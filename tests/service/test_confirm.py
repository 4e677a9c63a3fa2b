"""The confirming rerun: its voting on simulated noise, and the whole path on the host."""

import subprocess
from random import Random

import pytest

from fieldlab.record.regressions import Policy
from fieldlab.run.duel import rerun
from service_records import nightly, result
from support import write_variant


class Machine:
    """Its speed wanders by far more than the slowdown sought, and it holds `images` at once."""

    def __init__(self, seed, images=2):
        self.rng, self.images, self.pace, self.running = Random(seed), images, 1.0, {}


class Simulated:
    def __init__(self, machine, cycles):
        self.machine, self.cycles, self.can_interleave = machine, cycles, machine.images > 1

    def batch(self, op):
        machine, rng = self.machine, self.machine.rng
        luck_of_this_process = machine.running.setdefault(self, rng.gauss(1, 0.015))
        assert len(machine.running) <= machine.images
        if rng.random() < 0.05 and self.can_interleave:
            machine.pace = rng.uniform(1, 1.6)
        return self.cycles * luck_of_this_process * machine.pace * (3 if rng.random() < 0.02 else 1)

    def stop(self):
        self.machine.running.pop(self, None)


def confirmations(slowdown, images):
    machines = (Machine(seed, images) for seed in range(100))
    outcomes = (
        rerun(Simulated(m, 100), Simulated(m, 100 * slowdown), ["fp_mul"], Policy()) for m in machines
    )
    return sum(outcome["fp_mul"].confirmed for outcome in outcomes)


def test_votes_separate_a_slowdown_from_the_luck_of_a_process():
    for images in (1, 2):
        assert confirmations(1, images) == 0
        assert confirmations(1.05, images) >= 97


@pytest.mark.full
def test_both_commits_are_built_and_timed(service, command, tmp_path):
    source = """void fp_mul(fp *out, const fp *a, const fp *b) {
        fp_wide product;
        for (volatile int i = 0; i < %d; i++) {}
        mp_mul(&product, a, b);
        fp_redc(out, &product);
    }"""
    repository = tmp_path / "my variants"
    folder = write_variant(repository / "impls", "mine", source % 0)

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, "-C", repository, *words], text=True).strip()

    def commit():
        git("add", ".")
        git("commit", "--quiet", "--allow-empty", "--message", "change")
        return git("rev-parse", "HEAD")

    git("init", "--quiet")
    fast, unchanged = commit(), commit()
    (folder / "code.c").write_text("#include <fieldlab/fp.h>\n" + source % 2000)
    slow = commit()

    def suspect(day, commit, cycles):
        row = result(cycles, board="host", variant="mine", source="tsc")
        service.client.submit(nightly(day, row, commit=commit))
        return command("findings", "confirm", "--repo", repository, **service.env)

    service.client.submit(nightly(0, result(100, board="host", variant="mine", source="tsc"), commit=fast))
    (tmp_path / "fieldlab.toml").write_text("[regression]\nnoisy_threshold_percent = 50\n")
    assert "dismissed" in suspect(1, unchanged, 110)[1]
    assert f"[{fast[:10]}..{slow[:10]}]" in suspect(2, slow, 120)[1]
    status, output = suspect(3, "f" * 40, 200)
    assert status == 3 and "does not have the commit" in output
    assert [finding.status for finding in service.client.findings()] == ["unconfirmed", "open", "dismissed"]
    assert git("status", "--porcelain") == ""

    assert "accepted" in command("findings", "accept", 2, "--note", "meant")[1]
