"""The optimizer, its learning-rate schedule, and the moving average (EMA) of the weights."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from pitviper.specs.train import TrainSpec
from pitviper_trainer.families.pitnet.network import PitNet

_MOMENTUM = 0.9
#: Adam's rate, as a share of Muon's.
_ADAM_SHARE = 0.3
_MAX_GRADIENT_NORM = 5.0
_WARM_UP_SHARE = 0.03
#: The rate falls to zero over this last share of the steps.
_DECAY_SHARE = 0.7


def rate_share(step: int, steps: int) -> float:
    """The learning rate at a 0-based step, as a share of its peak."""
    return min(1.0, (step + 1) / (_WARM_UP_SHARE * steps), (steps - step) / (_DECAY_SHARE * steps))


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps.

    This is the core of Muon (Jordan et al. 2024), with its published coefficients. PyTorch's own Muon takes no
    convolutions, and computes in bfloat16, which most CPUs only emulate.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class MuonAdamEma:
    """Muon for the inner convolutions, Adam for the first, the last and the biases, and an average of the weights."""

    def __init__(self, network: PitNet, spec: TrainSpec) -> None:
        assert spec.steps is not None
        assert spec.learning_rate is not None
        self.network, self.average = network, copy.deepcopy(network).requires_grad_(False)
        self._steps, self._peak_rate, self._weight_decay = spec.steps, spec.learning_rate, spec.decay
        self._average_steps = max(1.0, spec.averaged_share * spec.steps)
        self._inner = {
            name: weight
            for name, weight in network.named_parameters()
            if weight.ndim == 4 and not any(weight is outer for outer in network.outer_weights())
        }
        self._momenta = {name: torch.zeros_like(weight) for name, weight in self._inner.items()}
        others = [weight for name, weight in network.named_parameters() if name not in self._inner]
        self._adam = torch.optim.Adam(others, betas=(_MOMENTUM, 0.99), fused=True)

    def step(self, gradients: Sequence[Tensor], step: int) -> None:
        """`gradients` are in the order of the network's `learning_weights`."""
        for weight, gradient in zip(self.network.learning_weights(), gradients, strict=True):
            # The fused update needs each gradient laid out in memory as its weight is.
            weight.grad = torch.empty_like(weight).copy_(gradient)
        rate = self._peak_rate * rate_share(step, self._steps)
        with torch.no_grad():
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
            self._adam.param_groups[0]["lr"] = rate * _ADAM_SHARE
            self._adam.step()
            for name, weight in self._inner.items():
                if weight.grad is None:
                    continue
                momentum = self._momenta[name].lerp_(weight.grad, 1 - _MOMENTUM)
                # In this order the channels-last weights are a matrix without a copy.
                ahead = weight.grad.lerp(momentum, _MOMENTUM).permute(0, 2, 3, 1)
                update = orthogonalise(ahead.flatten(1)).reshape(ahead.shape).permute(0, 3, 1, 2)
                weight.mul_(1 - rate * self._weight_decay).sub_(update, alpha=rate)
            for averaged, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                averaged.lerp_(weight, 1 / self._average_steps)

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        moments = {f"adam/{index}/{name}": value for index, state in adam.items() for name, value in state.items()}
        return {**self._own_tensors(), **moments}

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self._own_tensors().items():
            tensor.copy_(state[name])
        adam = self._adam.state_dict()
        for index, weight in enumerate(self._adam.param_groups[0]["params"]):
            if not weight.requires_grad:
                continue
            # The fused update needs each moment laid out in memory as its weight is.
            moments = {
                name: torch.empty_like(weight).copy_(state[f"adam/{index}/{name}"])
                for name in ("exp_avg", "exp_avg_sq")
            }
            adam["state"][index] = {"step": state[f"adam/{index}/step"], **moments}
        self._adam.load_state_dict(adam)

    def _own_tensors(self) -> dict[str, Tensor]:
        groups = {"network": self.network.state_dict(), "average": self.average.state_dict(), "muon": self._momenta}
        return {f"{group}/{name}": tensor for group, tensors in groups.items() for name, tensor in tensors.items()}
