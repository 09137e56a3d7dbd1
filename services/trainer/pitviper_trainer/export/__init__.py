"""Exports of any family, from model.json and model.onnx alone. Nothing here imports torch."""
