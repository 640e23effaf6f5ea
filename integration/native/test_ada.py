"""Ada: GPUs, memory and time as consumables."""

import pytest

from harness import site_text


@pytest.fixture
def ada(start_cluster):
    return start_cluster(site_text("ada"))


def test_a_feature_picks_the_nodes_with_that_card(ada):
    gate = ada.gate()
    for feature, numbers in (("rtx_2080", range(1, 5)), ("rtx_6000", range(5, 12)), ("rtx_8000", range(12, 14))):
        job = ada.start(gate, "--on", feature, "--nodes", len(numbers), "--gpus", 1)
        assert sorted(job["nodes"]) == [f"g{number:02}" for number in numbers]
    assert ada.start(gate, "--on", "gpu_memory>24G")["nodes"][0] in ("g12", "g13")
    assert ada.start(gate, "--gpus", "rtx_8000:2")["nodes"][0] in ("g12", "g13")


def test_a_ninth_gpu_on_a_node_waits_and_no_card_is_given_twice(ada):
    gate = ada.gate()
    eight = ada.submit_shell(f"echo $CUDA_VISIBLE_DEVICES; {gate.wait}", "--include", "g01", "-g", 2, "--array", "1-4")
    ada.wait_for_count(eight, "running", 4)
    ninth = ada.submit("--include", "g01", "--gpus", 1, "--", "true")
    assert "GPU" in ada.why_waiting(ninth)
    assert ada.nodes()["g01"]["free_gpus"] == 0
    gate.open()
    ada.wait_for(ninth, "completed")
    cards = [card for index in range(1, 5) for card in ada.output(f"{eight}_{index}").strip().split(",")]
    assert len(set(cards)) == len(cards) == 8


def test_only_jobs_that_ask_for_a_fraction_share_a_card(ada):
    gate = ada.gate()
    script = f"echo $CUDA_VISIBLE_DEVICES; {gate.wait}"
    ada.start(gate, "--include", "g01", "--gpus", 7)
    first = ada.submit_shell(script, "--include", "g01", "--gpus", 0.5)
    second = ada.submit_shell(script, "--include", "g01", "--gpus", 0.25)
    ada.wait_for(second, "running")
    assert ada.nodes()["g01"]["free_gpus"] == 0.25
    ada.why_waiting(ada.submit("--include", "g01", "--gpus", 0.5, "--", "true"))
    gate.open()
    assert ada.output(first) == ada.output(second) != "\n"


def test_500_gb_fits_only_the_two_large_nodes(ada):
    array = ada.submit_shell(ada.gate().wait, "--memory", "500G", "--array", "1-3")
    assert sorted(task["nodes"][0] for task in ada.wait_for_count(array, "running", 2)) == ["g12", "g13"]
    assert "memory" in ada.why_waiting(f"{array}_3")


def test_a_job_is_ended_at_its_limit_and_the_queue_caps_that(ada):
    assert "time limit" in ada.wait_for(ada.submit("--time", "1s", "--", "sleep", 600), "failed")["reason"]
    assert "3d" in ada.refused("submit", "--time", "4d", "--", "true")
    assert ada.job(ada.submit("--", "true"))["time_limit_s"] == 3 * 24 * 3600
