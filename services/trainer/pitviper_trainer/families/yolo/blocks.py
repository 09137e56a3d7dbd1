"""The blocks that YOLOv13 adds (Lei et al. 2025, arXiv 2506.17733).

Attributes are named as the tensors in the authors' checkpoints are, which is how those are loaded.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import C3, A2C2f, C2f, Conv

_HYPERGRAPH_HEAD_CHANNELS = 16
_ATTENTION_HEAD_CHANNELS = 32


class Separable(nn.Module):
    """DSConv: a depthwise and a pointwise convolution under one normalisation."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.dw = nn.Conv2d(inputs, inputs, kernel, stride, kernel // 2, groups=inputs, bias=False)
        self.pw = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.bn = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return F.silu(self.bn(self.pw(self.dw(maps))))


class SeparableBottleneck(nn.Module):
    """DS-Bottleneck: a small kernel and a large one, beside a shortcut."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.cv1, self.cv2 = Separable(channels, channels, 3), Separable(channels, channels, 7)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.cv2(self.cv1(maps))


def separable_c3(channels: int, hidden_share: float) -> nn.Module:
    """DS-C3k: a cross-stage block around two separable bottlenecks."""
    block = C3(channels, channels, n=0, e=hidden_share)
    block.m = nn.Sequential(*(SeparableBottleneck(int(channels * hidden_share)) for _ in range(2)))
    return block


def separable_c2f(inputs: int, outputs: int, repeats: int, *, nested: bool, hidden_share: float = 0.5) -> nn.Module:
    """DS-C3k2: a chain of DS-C3k blocks if `nested`, or else of bottlenecks, whose every result is kept."""
    block = C2f(inputs, outputs, repeats, e=hidden_share)
    block.m = nn.ModuleList(
        separable_c3(block.c, 1) if nested else SeparableBottleneck(block.c) for _ in range(repeats)
    )
    return block


class AreaAttention(nn.Module):
    """Attention within horizontal bands. Upstream's version has one projection for q, k and v, and a 7x7 kernel."""

    def __init__(self, channels: int, areas: int) -> None:
        super().__init__()
        self.areas, self.channels = areas, channels
        self.qk = Conv(channels, 2 * channels, 1, act=False)
        self.v = Conv(channels, channels, 1, act=False)
        self.proj = Conv(channels, channels, 1, act=False)
        self.pe = Conv(channels, channels, 5, g=channels, act=False)
        for layer in (self.qk, self.v, self.proj, self.pe):
            nn.init.trunc_normal_(layer.conv.weight, std=0.02)

    def forward(self, maps: Tensor) -> Tensor:
        height, width = int(maps.shape[2]), int(maps.shape[3])
        heads, cells = self.channels // _ATTENTION_HEAD_CHANNELS, height * width // self.areas

        def by_head(features: Tensor) -> Tensor:
            """[N x areas, heads, cells, channels of a head]"""
            return (
                features.flatten(2).transpose(1, 2).reshape(-1, cells, heads, _ATTENTION_HEAD_CHANNELS).transpose(1, 2)
            )

        queries, keys = self.qk(maps).split(self.channels, 1)
        values = self.v(maps)
        attended = F.scaled_dot_product_attention(by_head(queries), by_head(keys), by_head(values))
        attended = attended.transpose(1, 2).reshape(-1, height, width, self.channels).permute(0, 3, 1, 2)
        return self.proj(attended + self.pe(values))


def attention_stage(channels: int, repeats: int, areas: int, *, large: bool) -> nn.Module:
    """YOLOv12's A2C2f, with the attention that YOLOv13 was trained with."""
    stage = A2C2f(channels, channels, repeats, a2=True, area=areas, residual=large, mlp_ratio=1.5 if large else 2.0)
    for pair in stage.m:
        for block in pair:
            block.attn = AreaAttention(channels // 2, areas)
    return stage


class Participation(nn.Module):
    """How much each vertex belongs to each hyperedge: [N, vertices, channels] to [N, vertices, hyperedges]."""

    def __init__(self, channels: int, hyperedges: int) -> None:
        super().__init__()
        self.prototype_base = nn.Parameter(nn.init.xavier_uniform_(torch.empty(hyperedges, channels)))
        self.context_net = nn.Linear(2 * channels, hyperedges * channels)
        self.pre_head_proj = nn.Linear(channels, channels)
        # The paper averages scaled dot products over heads, which is one dot product over all channels.
        self.scale = _HYPERGRAPH_HEAD_CHANNELS / channels / math.sqrt(_HYPERGRAPH_HEAD_CHANNELS)

    def forward(self, vertices: Tensor) -> Tensor:
        context = torch.cat([vertices.mean(1), vertices.amax(1)], dim=1)
        prototypes = self.prototype_base + self.context_net(context).reshape(-1, *self.prototype_base.shape)
        likeness = self.pre_head_proj(vertices) @ prototypes.transpose(1, 2) * self.scale
        # A hyperedge's weights add up to one over the vertices.
        return F.dropout(likeness, 0.1, self.training).softmax(1)


class HypergraphConvolution(nn.Module):
    """Each cell of a map is a vertex. Hyperedges gather from all vertices, then hand back to them."""

    def __init__(self, channels: int, hyperedges: int) -> None:
        super().__init__()
        self.edge_generator = Participation(channels, hyperedges)
        self.edge_proj = nn.Sequential(nn.Linear(channels, channels), nn.GELU())
        self.node_proj = nn.Sequential(nn.Linear(channels, channels), nn.GELU())

    def forward(self, maps: Tensor) -> Tensor:
        vertices = maps.flatten(2).transpose(1, 2)
        shares = self.edge_generator(vertices)
        messages = self.node_proj(shares @ self.edge_proj(shares.transpose(1, 2) @ vertices))
        return maps + messages.transpose(1, 2).reshape_as(maps)


def hypergraph_c3(channels: int, hyperedges: int) -> nn.Module:
    """C3AH: a cross-stage block around a hypergraph convolution."""
    block = C3(channels, channels, n=0, e=1)
    block.m = named(hgnn=HypergraphConvolution(channels, hyperedges))
    return block


class HyperAce(nn.Module):
    """Fuses strides 8, 16 and 32 at stride 16, then relates cells globally by hypergraphs and locally by DS-C3k."""

    def __init__(self, inputs: int, channels: int, repeats: int, hyperedges: int) -> None:
        super().__init__()
        half = channels // 2
        self.fuse = named(conv_out=Conv(inputs, channels, 1))
        self.cv1 = Conv(channels, 3 * half, 1)
        self.branch1, self.branch2 = hypergraph_c3(half, hyperedges), hypergraph_c3(half, hyperedges)
        self.m = nn.ModuleList(separable_c3(half, 0.5) for _ in range(repeats))
        self.cv2 = Conv((4 + repeats) * half, channels, 1)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        fused = self.fuse(torch.cat([F.avg_pool2d(fine, 2), middle, doubled(coarse)], dim=1))
        shortcut, high_order, *low_order = self.cv1(fused).chunk(3, 1)
        for block in self.m:
            low_order.append(block(low_order[-1]))
        return self.cv2(torch.cat([shortcut, self.branch1(high_order), *low_order, self.branch2(high_order)], dim=1))


class Tunnel(nn.Module):
    """FullPAD: adds HyperACE's features through a gate that starts closed."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(()))

    def forward(self, maps: Tensor, enhanced: Tensor) -> Tensor:
        return maps + self.gate * enhanced


def doubled(maps: Tensor) -> Tensor:
    return F.interpolate(maps, scale_factor=2.0, mode="nearest")


def named(**layers: nn.Module) -> nn.Sequential:
    """Layers in a row, under these names."""
    row = nn.Sequential()
    for name, layer in layers.items():
        row.add_module(name, layer)
    return row
