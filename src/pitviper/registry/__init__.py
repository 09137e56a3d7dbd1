"""The models that a service may run, and the gate that each must pass."""

from pitviper.registry.registry import Registry

__all__ = ["Registry"]
