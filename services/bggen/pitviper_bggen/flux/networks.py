"""Florence-2 and FLUX themselves: the only module here that imports torch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
import transformers
from PIL import Image
from safetensors import SafetensorError

from pitviper.arrays import Array
from pitviper.errors import InputError, PitviperError
from pitviper.gpu import device_names
from pitviper.jobs.launchers import Say
from pitviper.specs.backgrounds import FluxBackgroundsSpec
from pitviper.store import FolderStore
from pitviper_bggen.photos.screening import Detection

_PIPELINES = ("FluxPipeline", "Flux2KleinPipeline")
#: A paragraph takes about 120, and each box 4 or 5.
_MOST_TOKENS = 256


def device(say: Say = lambda line: None) -> str:
    return device_names(torch.cuda, say)[0]


def check_kinds(captioner: Path, generator: Path) -> None:
    """Refuse a wrong model before any time is spent on the other."""
    if _setting(captioner, "config.json", "model_type") != "florence2":
        raise InputError(f"{captioner}: not a Florence-2 model; give one as --captioner")
    if _setting(generator, "model_index.json", "_class_name") not in _PIPELINES:
        raise InputError(f"{generator}: not a FLUX.1 or FLUX.2 klein pipeline for diffusers; give one as --generator")


def free_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


class Captioner:
    def __init__(self, folder: Path) -> None:
        with _loading(folder):
            model, loading = transformers.Florence2ForConditionalGeneration.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
            )
            # Transformers would go on with random values in their place.
            if loading["missing_keys"]:
                raise InputError(
                    f"{folder}: its weights are not in the layout that transformers reads; "
                    "use a Florence-2 of florence-community, not of microsoft"
                )
            self._processor = transformers.Florence2Processor.from_pretrained(folder)
        self._model: Any = model.to(device()).eval()

    def describe(self, rgb: Array) -> tuple[str, list[Detection]]:
        """A paragraph about the photo, and the things in it."""
        image = Image.fromarray(rgb)
        caption, found = self._answer(image, "<MORE_DETAILED_CAPTION>"), self._answer(image, "<OD>")
        areas = [(x1 - x0) * (y1 - y0) / (image.width * image.height) for x0, y0, x1, y1 in found["bboxes"]]
        return caption, [Detection(label, area) for label, area in zip(found["labels"], areas, strict=True)]

    def _answer(self, image: Image.Image, task: str) -> Any:
        inputs = self._processor(text=task, images=image, return_tensors="pt").to(self._model.device)
        with torch.inference_mode():
            tokens = self._model.generate(**inputs, max_new_tokens=_MOST_TOKENS, num_beams=3, do_sample=False)
        # Box corners are special tokens, so those must stay.
        text = self._processor.batch_decode(tokens, skip_special_tokens=False)[0].replace("<pad>", "")
        return self._processor.post_process_generation(text, task=task, image_size=image.size)[task]


class Painter:
    def __init__(self, folder: Path, spec: FluxBackgroundsSpec) -> None:
        self._spec = spec
        with _loading(folder):
            pipeline_type = getattr(diffusers, _setting(folder, "model_index.json", "_class_name"))
            self._pipeline = pipeline_type.from_pretrained(folder, dtype=torch.bfloat16, use_safetensors=True)
        self._pipeline.set_progress_bar_config(disable=True)
        # Decoding a large picture in one piece takes more memory than painting it.
        self._pipeline.vae.enable_tiling()
        if (card := device()) != "cpu":
            # Only the part at work is on the card.
            self._pipeline.enable_model_cpu_offload(device=card)

    def paint(self, prompt: str, seed: int) -> Array:
        """RGB uint8 [H, W, 3]."""
        spec = self._spec
        try:
            result = self._pipeline(
                prompt=prompt,
                width=spec.width,
                height=spec.height,
                num_inference_steps=spec.steps,
                guidance_scale=spec.guidance,
                # Noise drawn on the CPU is the same whatever the card.
                generator=torch.Generator("cpu").manual_seed(seed),
            )
        except torch.OutOfMemoryError:
            raise PitviperError(
                "the GPU is out of memory; use --workers 1, a smaller --size or a larger card"
            ) from None
        return np.array(result.images[0])


def _setting(folder: Path, file: str, key: str) -> Any:
    store = FolderStore(folder)
    values = store.read_json(file) if store.exists(file) else None
    return values.get(key) if isinstance(values, dict) else None


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(f"{folder}: cannot be loaded ({cause}); fetch it again with `pitviper models pull`") from None
