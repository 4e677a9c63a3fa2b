"""The accelerator socket, through a test accelerator that uses all of it."""

import dataclasses

import pytest

import support
from fieldlab.base.cache import folder_of
from fieldlab.base.errors import VariantCrash, VariantFailure
from fieldlab.boards.fpga_soc import twin
from fieldlab.boards.fpga_soc.design import RTL, twin_design, ulx3s_design
from fieldlab.boards.fpga_soc.unit import RAM, Unit, accelerator_for
from fieldlab.boards.fpga_soc.verilator import lint
from fieldlab.build.variants import load_variants

OLD, NEW = 1, 2
REFERENCE, COMPARE = 0, 1
SAME, DIFFERENT_DATA, DIFFERENT_CYCLES = 0, 2, 3
WITH_GATEWARE = {name: each.manifest for name, each in load_variants().items() if each.manifest.gateware}


@pytest.fixture
def probe(soc):
    with soc.bench("probe", soc.probe) as bench:
        yield bench


def test_instructions_registers_and_dma_reach_the_accelerator(probe):
    assert probe.call_bare("instructions") == 1200 + 0x85
    assert probe.agent.stream.log() == "asked for the high bits"
    assert probe.call_bare("registers") == 116_383
    assert probe.call_bare("pairs_at_any_word") == 543


def test_counters_time_known_delays(probe):
    assert probe.call_bare("latency") == 17
    assert probe.call_bare("interval") == 31


def test_a_load_after_dma_is_stale_unless_the_cache_is_emptied_or_bypassed(probe):
    assert probe.call_bare("plain_load_after_dma") == OLD
    assert probe.call_bare("invalidated_load_after_dma") == NEW
    assert probe.call_bare("uncached_load_after_dma") == NEW


def test_dma_waits_for_posted_stores(probe):
    assert [probe.call_bare("dma_after_store") for _ in range(2)] == [NEW, NEW]


@pytest.mark.full
def test_without_the_interlock_dma_overtakes_a_posted_store(soc, monkeypatch):
    text = (RTL / "soc.sv").read_text().replace("command_valid && !stores_are_queued", "command_valid")
    faulty = folder_of({"soc.sv": text}) / "soc.sv"
    sources = [faulty if path.name == "soc.sv" else path for path in twin_design().sources]
    monkeypatch.setattr(twin, "twin_design", lambda: dataclasses.replace(twin_design(), sources=sources))
    with soc.bench("probe", soc.probe) as bench:
        assert OLD in [bench.call_bare("dma_after_store") for _ in range(2)]


def test_stray_dma_is_a_crash(probe):
    with pytest.raises(VariantCrash, match="an access to 0x00004440"):
        probe.call_bare("stray_dma")


@pytest.mark.parametrize(("op", "difference"), [("fp_half", DIFFERENT_CYCLES), ("fp_neg", DIFFERENT_DATA)])
def test_the_watch_sees_an_accelerator_leak(soc, probe, op, difference):
    soc.watch(probe, op, REFERENCE, 1)
    assert soc.watch(probe, op, COMPARE, 9)[0] == SAME
    found, place, _ = soc.watch(probe, op, COMPARE, 2)
    assert found == difference
    assert op in place


@pytest.mark.parametrize("stalls", [0, 0.6])
def test_a_unit_alone_behaves_as_in_the_soc(soc, stalls):
    unit = Unit(accelerator_for("probe", soc.small_prime, [soc.probe]), stalls)
    unit.store(RAM + 4, 0x1111_2222, 4)
    unit.cfu(2, RAM + 4, 0x3333_4444)
    assert unit.load(RAM + 4, 8) == 0x3333_4444_1111_2222
    assert unit.cfu(1, RAM + 4, 1) == 0x3333_4444
    unit.write(5, 10)
    assert unit.read(0) == 15
    unit.cfu(3, 17)
    assert unit.dones[0] - unit.starts[0] == 17
    unit.patience = 100
    with pytest.raises(VariantFailure, match="hung"):
        unit.cfu(3, 1000)


def test_gateware_that_does_not_compile_fails_its_variant(soc, tmp_path):
    extra = 'gateware = { module = "broken", sources = ["broken.sv"] }'
    source = "void fp_half(fp *out, const fp *a) { *out = *a; }"
    folder = support.write_variant(tmp_path, "broken", source, ["fp_half"], extra)
    (folder / "broken.sv").write_text("module broken;\n  assign = ;\nendmodule\n")
    outcome = support.run(
        board="soc-virtual", impls=folder, variant="broken", field=soc.small_prime, op="fp_half", suite="kat"
    )
    assert outcome.status == 1
    assert "broken.sv:2" in outcome.check(variant="broken", suite="kat")["detail"]


@pytest.mark.parametrize("variant", [None, *WITH_GATEWARE])
def test_the_soc_is_lint_clean_with(variant):
    accelerator = None
    if manifest := WITH_GATEWARE.get(variant):
        accelerator = accelerator_for(variant, (manifest.home_fields or manifest.fields or ["p434"])[0])
    assert lint(ulx3s_design(accelerator)) == ""


def test_the_twin_is_lint_clean():
    assert lint(twin_design()) == ""


def test_lint_finds_a_planted_fault(soc):
    accelerator = accelerator_for("probe", soc.small_prime, [soc.probe])
    text = (soc.probe / "probe.sv").read_text().replace("32'(reg_index)", "reg_index")
    faulty = dataclasses.replace(accelerator, sources=[folder_of({"probe.sv": text}) / "probe.sv"])
    assert "WIDTH" in lint(ulx3s_design(faulty))
