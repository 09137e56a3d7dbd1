"""Each library's family on CUDA: mixed precision, loader processes and, where there are several GPUs, NCCL."""

import os

import numpy as np
import pytest
import torch

from pitviper.runtime import Detector
from pitviper.specs.families import FAMILIES
from tests.trainer.helpers import scene

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("device", ["cuda", "cuda:all"])
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "pitnet"])
def test_it_learns_on_cuda_and_its_model_runs_on_a_cpu(cli, synthetic, tmp_path, family, device):
    gpus = torch.cuda.device_count()
    assert gpus, "there is no CUDA GPU here"
    if device == "cuda:all" and gpus == 1:
        pytest.skip("there is only one GPU")
    if family == "faster-rcnn" and "PITVIPER_PYTHON_DETECTRON2" not in os.environ:
        pytest.skip("`make tools` installs detectron2 for a CPU; set PITVIPER_PYTHON_DETECTRON2 to a CUDA build")
    options = ("--from-scratch", "--input-px", 192, "--steps", 1500, "--batch-size", 8 * gpus, "--device", device)
    result = cli("train", synthetic.location, "--family", family, *options, "--out", tmp_path)
    assert "on cuda:0" in result.stderr
    detector = Detector(tmp_path)
    assert detector.card.scores["map50"] > 0.3
    assert detector.detect(scene(np.random.default_rng(1), ("drone",))[1], 0.05).labels[0] == "drone"
