"""Real architectures with tiny configurations and random weights, for tests and the benchmark."""

import dataclasses

import torch
import torch.nn.functional as F
import transformers as hf
from torch.export import Dim

TEXT = {
    "vocab_size": 64,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model.eval()

    def forward(self, x):
        return self.model(x)[0]


@dataclasses.dataclass
class Model:
    module: torch.nn.Module
    shape: tuple
    dynamic: dict

    def sample(self, shape=None):
        shape = shape or self.shape
        tokens = self.module.model.main_input_name == "input_ids"
        return torch.randint(1, 64, shape) if tokens else torch.randn(shape)

    def export(self):
        return torch.export.export(self.module, (self.sample(),), dynamic_shapes=(self.dynamic,))


def text(model):
    return Model(FirstOutput(model), (3, 13), {0: Dim.DYNAMIC, 1: Dim.DYNAMIC})


def image(model, height, width):
    dynamic = {0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}
    return Model(FirstOutput(model), (2, 3, height, width), dynamic)


def bert():
    return text(hf.BertModel(hf.BertConfig(**TEXT)))


def gpt2():
    config = hf.GPT2Config(vocab_size=64, n_embd=32, n_layer=2, n_head=4, use_cache=False)
    return text(hf.GPT2Model(config))


def llama():
    return text(hf.LlamaModel(hf.LlamaConfig(**TEXT, num_key_value_heads=2, use_cache=False)))


def swin():
    """Attention in shifted windows, on an image that is padded to whole windows."""
    config = hf.SwinConfig(patch_size=2, embed_dim=8, depths=[2], num_heads=[2], window_size=4)
    return image(hf.SwinModel(config), 38, 54)


def wav2vec2():
    """A chain of five strided convolutions in front of an encoder."""
    config = hf.Wav2Vec2Config(
        **TEXT,
        conv_dim=[8] * 5,
        conv_stride=[5, 2, 2, 2, 2],
        conv_kernel=[10, 3, 3, 3, 2],
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
    )
    return Model(FirstOutput(hf.Wav2Vec2Model(config)), (2, 1700), {0: Dim.DYNAMIC, 1: Dim.DYNAMIC})


def resnet():
    """Strided convolutions in two dimensions."""
    config = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16], depths=[1, 1, 1], layer_type="basic"
    )
    return image(hf.ResNetModel(config), 70, 90)


def segformer():
    """Attention over keys that a strided convolution has thinned out."""
    config = hf.SegformerConfig(
        num_encoder_blocks=2,
        depths=[1, 1],
        sr_ratios=[2, 1],
        hidden_sizes=[8, 16],
        patch_sizes=[7, 3],
        strides=[4, 2],
        num_attention_heads=[1, 2],
        mlp_ratios=[2, 2],
    )
    return image(hf.SegformerModel(config), 70, 90)


class SamePadding(torch.nn.Module):
    """Strided convolutions that are padded as TensorFlow's are."""

    main_input_name = "pixel_values"

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Conv2d(3, 3, 3, stride=2) for _ in range(3))

    def forward(self, x):
        for layer in self.layers:
            rows, columns = (max((n + 1) // 2 * 2 + 1 - n, 0) for n in x.shape[2:])
            pads = columns // 2, columns - columns // 2, rows // 2, rows - rows // 2
            x = layer(torch.nn.functional.pad(x, pads)).relu()
        return (x,)


def padded():
    return image(SamePadding(), 70, 90)


class Denoiser(torch.nn.Module):
    """A diffusion U-Net: residual blocks with a time step, attention at the bottom, and upsampling
    that is told its size only if the image does not halve evenly."""

    def __init__(self, width=8):
        super().__init__()
        nn = torch.nn
        self.first, self.time = nn.Conv2d(3, width, 3, padding=1), nn.Linear(1, width)
        self.down = nn.ModuleList(nn.Conv2d(width, width, 3, 2, 1) for _ in range(2))
        self.up = nn.ModuleList(nn.Conv2d(2 * width, width, 3, padding=1) for _ in range(2))
        self.norm, self.qkv = nn.GroupNorm(2, width), nn.Linear(width, 3 * width)

    def attend(self, x):
        batch, width, rows, columns = x.shape
        tokens = self.qkv(self.norm(x).view(batch, width, -1).transpose(1, 2))
        heads = (own.view(batch, -1, 2, width // 2).transpose(1, 2) for own in tokens.chunk(3, -1))
        mixed = F.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(batch, -1, width)
        return x + mixed.transpose(1, 2).reshape(batch, width, rows, columns)

    def forward(self, x):
        is_uneven = any(size % 4 != 0 for size in x.shape[2:])
        step = self.time(x.new_ones(1).expand(x.shape[0])[:, None])[..., None, None]
        x, skips = self.first(x), []
        for down in self.down:
            skips.append(x + F.silu(self.norm(x + step)))
            x = down(skips[-1])
        x = self.attend(x)
        for up in self.up:
            size = {"size": skips[-1].shape[2:]} if is_uneven else {"scale_factor": 2.0}
            x = up(torch.cat([F.interpolate(x.contiguous(), **size), skips.pop()], 1))
        return x


class Translator(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = hf.T5Config(vocab_size=64, d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)
        self.model = hf.T5ForConditionalGeneration(config).eval()

    def forward(self, source, target):
        return self.model(input_ids=source, decoder_input_ids=target, use_cache=False).logits


MODELS = {make.__name__: make for make in (bert, gpt2, llama, swin, wav2vec2, resnet, segformer)}
