"""Cores and GPUs. No machine has all these cards and drivers, so `torch.cuda` has a stand-in."""

from types import SimpleNamespace

import pytest

from pitviper.cpu import usable_cores
from pitviper.errors import InputError
from pitviper.gpu import device_names
from pitviper.specs.train import DEVICE_VARIABLE

GTX_1080, T4, RTX_4090, FUTURE = (6, 1), (7, 5), (8, 9), (13, 0)
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]


def machine(*cards, starts=True, architectures=CUDA_13):
    return SimpleNamespace(
        device_count=lambda: len(cards),
        is_available=lambda: starts and bool(cards),
        get_device_capability=lambda name: cards[int(name.removeprefix("cuda:"))],
        get_arch_list=lambda: architectures,
    )


@pytest.mark.parametrize(
    ("text", "cuda", "expected", "reason"),
    [
        ("", machine(), "cpu", ""),
        ("", machine(T4, T4), "cuda:0", ""),
        ("", machine(RTX_4090), "cuda:0", ""),
        ("", machine(T4, starts=False), "cpu", "driver 580"),
        ("auto", machine(GTX_1080), "cpu", "capability is 6.1"),
        ("", machine(FUTURE), "cpu", "capability is 13.0"),
        ("", machine(FUTURE, architectures=[*CUDA_13, "compute_120"]), "cuda:0", ""),
        ("", machine((9, 4), architectures=["gfx942"]), "cuda:0", ""),
        ("cuda", machine(GTX_1080, T4), "cuda:1", ""),
        ("cuda:all", machine(T4, GTX_1080, T4), "cuda:0 cuda:2", ""),
        ("cuda:1, cuda:0", machine(T4, T4), "cuda:1 cuda:0", ""),
        ("cpu,cpu", machine(T4, starts=False), "cpu cpu", ""),
    ],
)
def test_only_a_gpu_that_pytorch_can_use_is_chosen(monkeypatch, text, cuda, expected, reason):
    monkeypatch.setenv(DEVICE_VARIABLE, text)
    said = []
    assert " ".join(device_names(cuda, said.append)) == expected
    assert [reason in line for line in said] == ([True] if reason else [])


@pytest.mark.parametrize(
    ("text", "cuda", "cause"),
    [
        ("cuda", machine(), "there is no 'cuda' here"),
        ("cuda", machine(T4, starts=False), "driver 580"),
        ("cuda:all", machine(GTX_1080), "no kernels"),
        ("cuda:0,cuda:1", machine(T4, GTX_1080), "'cuda:1' cannot be used"),
        ("cuda:0,cuda:0", machine(T4), "repeats a GPU"),
        ("cpu,cuda:0", machine(T4), "mixes GPUs"),
        ("cuda:0,", machine(T4), "there is no ''"),
        ("0,1", machine(T4, T4), "choose from auto, cpu, cuda, cuda:all, cuda:0, cuda:1"),
    ],
)
def test_a_named_gpu_is_never_replaced_by_the_cpu(monkeypatch, text, cuda, cause):
    monkeypatch.setenv(DEVICE_VARIABLE, text)
    with pytest.raises(InputError, match=cause):
        device_names(cuda)


@pytest.mark.parametrize("threads", ["", "0", "many", "100000"])
def test_a_pod_uses_the_cores_that_it_reserved(monkeypatch, threads):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    all_cores = usable_cores()
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert usable_cores() == all_cores
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert usable_cores() == 1
