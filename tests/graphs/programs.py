"""Small random PyTorch programs that compute with their input's sizes, for `repair`.

Each step takes and gives (batch, channels, height, width), and uses the sizes as plain numbers, so
that any exporter bakes them in.
"""

import contextlib
import io
import math
import warnings

import torch
import torch.nn.functional as F


def sizes(x):
    return [int(size) for size in x.shape]


def attend(x, step):
    b, c, h, w = sizes(x)
    heads = x.reshape(b, 2, c // 2, h * w).transpose(2, 3).reshape(b * 2, h * w, c // 2)
    scores = torch.bmm(heads, heads.transpose(1, 2)) / math.sqrt(c // 2)
    return torch.bmm(scores.softmax(-1), heads).transpose(1, 2).reshape(b, c, h, w)


def time_major(x, step):
    b, c, h, w = sizes(x)
    flat = step.linear(x.permute(2, 3, 0, 1).reshape(h * w * b, c))
    return flat.reshape(h, w, b, c).permute(2, 3, 0, 1)


def recur(x, step):
    b, c, h, w = sizes(x)
    rows = x.permute(3, 0, 2, 1).reshape(w, b * h, c)
    return step.gru(rows, torch.zeros(1, b * h, c))[0].reshape(w, b, h, c).permute(1, 3, 2, 0)


def windows(x, step):
    b, c, h, w = sizes(x)
    parts = x.reshape(b, c, h // 2, 2, w).permute(0, 2, 3, 1, 4).reshape(-1, 2, c, w)
    return parts.softmax(1).reshape(b, h // 2, 2, c, w).permute(0, 3, 1, 2, 4).reshape(b, c, h, w)


def halves(x, step):
    b, c, h, w = sizes(x)
    return x.reshape(b, c, 2, h // 2, w).softmax(3).reshape(b, c, h, w)


def shuffle(x, step):
    b, c, h, w = sizes(x)
    return (
        x.reshape(b * c // 2, 2, h * w)
        .permute(1, 0, 2)
        .reshape(2, -1, c // 2, h, w)[0]
        .repeat(1, 2, 1, 1)
    )


def with_token(x, step):
    b, c, h, w = sizes(x)
    tokens = torch.cat([step.token.expand(b, 1, c), x.flatten(2).transpose(1, 2)], 1)
    return (tokens - tokens.mean(1, keepdim=True))[:, 1:].transpose(1, 2).reshape(b, c, h, w)


def pick(x, step):
    b, _, h, w = sizes(x)
    best = x.mean((2, 3)).argmax(1)
    return x + x[torch.arange(b), best].reshape(b, 1, h, w)


def assign(x, step):
    y = x.clone()
    y[:, :1] = x[:, :1] * 0.3
    return y


def pyramid(x, step):
    return x + F.interpolate(step.strided(x), size=sizes(x)[2:])


def pad_to_eight(x, step):
    w = sizes(x)[3]
    return x + F.pad(x, (0, -w % 8)).mean(3, keepdim=True)


def filled(x, width):
    b, c, h, w = sizes(x)
    return torch.cat([x, torch.zeros(b, c, h, width - w)], 3)


# These keep the rows apart, and have one reading at other sizes unless an example hides it.
PLAIN = [
    attend,
    time_major,
    recur,
    shuffle,
    with_token,
    pick,
    assign,
    pyramid,
    lambda x, step: step.conv(x),
    lambda x, step: F.gelu(x),
    lambda x, step: F.group_norm(x, 2),
    lambda x, step: x * x.mean((2, 3), keepdim=True).expand(*sizes(x)).sigmoid(),
    lambda x, step: x + step.linear(x.mean((2, 3)).reshape(sizes(x)[0], -1))[:, :, None, None],
    lambda x, step: (
        x.transpose(2, 3)
        .reshape(sizes(x)[0], sizes(x)[1], -1)
        .cumsum(2)
        .reshape(*sizes(x.transpose(2, 3)))
        .transpose(2, 3)
    ),
]
# These keep the rows apart, but hide a size in a constant.
HIDING = [
    windows,
    halves,
    pad_to_eight,
    lambda x, step: x + x.sum(3, keepdim=True) / sizes(x)[3],
    lambda x, step: x + x.sum((2, 3), keepdim=True) * (1 / (x[0].numel() * 1.0)),
    lambda x, step: x / math.sqrt(sizes(x)[2]),
    lambda x, step: x + sizes(x)[3],
    lambda x, step: x + x[..., : sizes(x)[3] // 2].amax(3, keepdim=True),
    lambda x, step: x + x[..., sizes(x)[3] // 2 :].amax(3, keepdim=True),
    lambda x, step: x + x[..., :4].amax(3, keepdim=True),
    lambda x, step: x + x[:, :, sizes(x)[2] - 1].unsqueeze(2),
    lambda x, step: x + torch.arange(sizes(x)[3]),
    lambda x, step: x * torch.ones(*sizes(x)[2:]).tril(),
    lambda x, step: x + F.adaptive_avg_pool2d(x, 2).amax((2, 3), keepdim=True),
    lambda x, step: x + F.avg_pool2d(x, sizes(x)[2:]),
    lambda x, step: x + F.interpolate(x, size=(4, 4)).mean((2, 3), keepdim=True),
    lambda x, step: x + x.topk(sizes(x)[3] // 2).values.mean(3, keepdim=True),
    lambda x, step: x + step.table[: sizes(x)[3]],
    lambda x, step: x.roll(sizes(x)[3] // 2, 3),
    lambda x, step: x + x.amax(3, keepdim=True).repeat(1, 1, 1, sizes(x)[3]).sum(3, keepdim=True),
    lambda x, step: x + x.sum(3, keepdim=True) / (sizes(x)[3] + 1),
    lambda x, step: x + x.sum(3, keepdim=True) / torch.ones(*sizes(x)).sum(3, keepdim=True),
    lambda x, step: x + x.logsumexp(3, keepdim=True) - math.log(sizes(x)[3]),
    lambda x, step: x + x.mean(3, keepdim=True).sigmoid() ** sizes(x)[3],
    lambda x, step: x + F.pad(x, (20 - sizes(x)[3], 0)).mean(3, keepdim=True),
    lambda x, step: x + filled(x, 20).mean(3, keepdim=True),
    lambda x, step: x + F.adaptive_max_pool2d(x, 2).mean((2, 3), keepdim=True),
]
MIXING = [
    lambda x, step: x - x.mean(0, keepdim=True),
    lambda x, step: x.softmax(0),
    lambda x, step: x.cumsum(0),
    lambda x, step: x + x[0],
    lambda x, step: x + x[:1],
    lambda x, step: x.flip(0),
    lambda x, step: x / x.abs().max(),
    lambda x, step: (
        x + step.linear(x.mean((2, 3))).matmul(x.mean((2, 3)).t()).sum(1).reshape(-1, 1, 1, 1)
    ),
]


class Step(torch.nn.Module):
    def __init__(self, compute, channels):
        super().__init__()
        self.compute = compute
        self.linear = torch.nn.Linear(channels, channels)
        self.conv = torch.nn.Conv2d(channels, channels, 3, padding=1)
        self.strided = torch.nn.Conv2d(channels, channels, 3, 2, 1)
        self.gru = torch.nn.GRU(channels, channels)
        self.token = torch.nn.Parameter(torch.randn(1, 1, channels))
        self.table = torch.nn.Parameter(torch.randn(64))

    def forward(self, x):
        return self.compute(x, self).tanh() + 0.1 * x


def program(steps, channels):
    return torch.nn.Sequential(*(Step(compute, channels) for compute in steps)).eval()


def export(module, shape, path, **options):
    quiet = io.StringIO()
    with warnings.catch_warnings(), contextlib.redirect_stdout(quiet):
        warnings.simplefilter("ignore")
        torch.onnx.export(module, (torch.randn(shape),), path, input_names=["x"], **options)
