"""Exports of any family, from model.json and model.onnx alone. Nothing here imports torch.

Beside `export.json` and `card.json`, which has the classes and the threshold, the formats write:

- `onnx` (extra `trainer`): `model.onnx`, and in INT8 also `model.json` and the classifier.
- `openvino` (extra `openvino`): `model.xml` and `model.bin`. Compile them with `{"INFERENCE_PRECISION_HINT": "f32"}`,
  as the check does, since bfloat16 cannot hold a box's corner. Pitviper itself does not run models in OpenVINO.
- `tensorrt` (extra `tensorrt`, and a GPU): `model.plan`, and the FP16 `model.onnx` that it was built from. The card is
  part of the job's identity, but TensorRT's version is not, so build into a new `--out` after an upgrade.
- `triton`: a repository with `NAME/config.pbtxt` and `NAME/1/`. It batches frames of one size, with a bounded queue.

`export.json` has `parameters`, `gflops` (two for each multiply-add, on one frame of `--size`), the `runtime` and
`device` that were timed, and `latency`: `mean_ms`, `median_ms`, `p99_ms`, `frames_per_s` and `runs`. Timing stops after
30 s. For `triton`, it is of the network without the server.

The check runs the export in batches of 3, 1 and 8, on up to 1,000 frames of `--data` or on 48 drawn ones.
`check.against` is `labels` if the model reaches mAP@50 of 0.1 on them, and otherwise `the model's own detections`,
against which every moved box is a loss. It is `scores alone` for a model that scores every place alike. Telling 0.01
mAP from chance takes a few hundred labelled frames.

INT8 is for `pitnet` alone. Its ranges are measured on synthetic frames, so the file holds nothing of `--data`. Its
weights have 7 bits, since sums of 8-bit products overflow on x86 CPUs without VNNI. `--format onnx --precision fp16`
makes the FP16 file without a GPU.
"""
