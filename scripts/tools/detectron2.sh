#!/bin/sh
# detectron2.sh FOLDER [SPEC...]: the environment that trains Faster R-CNN. Run it at the top of a checkout, then set
# PITVIPER_PYTHON_DETECTRON2=FOLDER/bin/python. detectron2 has no wheels, so it comes from conda-forge, with its own
# Python and PyTorch. SPEC... replaces the CPU builds below. For a GPU, which is untested, give
# python=3.11 'detectron2=0.6=cuda129*' 'pytorch=2.12.*=cuda*'
set -eu
folder=$1
shift
[ $# -gt 0 ] || set -- python=3.12 'detectron2=0.6=cpu*' 'pytorch=2.10.*=cpu*'
[ -x "$folder/bin/pip" ] || scripts/conda.sh "$folder" pip "$@"

# What conda-forge built together stays together; the rest takes the project's pins.
grep -viE '^(torch|torchvision|triton|numpy|pillow|matplotlib|contourpy|pycocotools|tensorboard[a-z-]*|setuptools|sympy|mpmath|fsspec|networkx|fonttools|kiwisolver)==' \
    constraints.txt >"$folder/constraints.txt"
# detectron2 is compiled for this PyTorch, so pip must fail rather than replace it.
"$folder/bin/python" -c 'from importlib.metadata import version; print("torch==" + version("torch"))' \
    >>"$folder/constraints.txt"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
    --constraint "$folder/constraints.txt" --editable '.[trainer]'
"$folder/bin/python" -c 'import detectron2.modeling, onnxruntime'
