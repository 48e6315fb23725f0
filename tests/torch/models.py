"""Real architectures with tiny configurations and random weights, for tests and the benchmark."""

import dataclasses

import torch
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


MODELS = {make.__name__: make for make in (bert, gpt2, llama, swin, wav2vec2, resnet, segformer)}
