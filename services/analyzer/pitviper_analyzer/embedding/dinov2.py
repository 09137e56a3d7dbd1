"""DINOv2 itself: the only module here that imports torch."""

from pathlib import Path

import torch
import transformers
from safetensors import SafetensorError

from pitviper.arrays import Floats, Frame
from pitviper.errors import InputError
from pitviper.gpu import device_names
from pitviper.jobs.launchers import Say

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SD = (0.229, 0.224, 0.225)


def choose_device(say: Say) -> str:
    return device_names(torch.cuda, say)[0]


class Dinov2:
    """Runs in float32 on every device, so that features from a CPU and from a GPU can be mixed."""

    def __init__(self, folder: Path, device: str) -> None:
        try:
            model, loading = transformers.AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
            )
        except SafetensorError as error:
            raise InputError(f"{folder}: the weights are damaged ({error}); fetch the model again") from None
        # Transformers would go on with random values in their place.
        if loading["missing_keys"] or loading["mismatched_keys"]:
            raise InputError(f"{folder}: the weights do not fit config.json; fetch the model again")
        self._model = model.to(device).eval()
        self._device = device
        self._mean, self._sd = (
            torch.tensor(channels, device=device)[:, None, None] for channels in (IMAGENET_MEAN, IMAGENET_SD)
        )

    def __call__(self, views: Frame) -> Floats:
        """uint8 [N, S, S] to the CLS tokens as unit vectors, float32 [N, D]."""
        # cuDNN would round the patch embedding to TF32.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            grey = torch.from_numpy(views).to(self._device)[:, None] / 255
            tokens = self._model(pixel_values=(grey - self._mean) / self._sd).last_hidden_state
            return torch.nn.functional.normalize(tokens[:, 0], dim=1).cpu().numpy()
