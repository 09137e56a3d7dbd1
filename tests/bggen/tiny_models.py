"""Florence-2 and FLUX with a few random weights, saved as the real ones are. They test wiring, not quality."""

import diffusers
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "<image>", "a", "field", "under", "clouds", "person", "thermal"]
TEXT = {"vocab_size": len(WORDS) + 2, "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
VAE = {
    "down_block_types": ("DownEncoderBlock2D",) * 4,
    "up_block_types": ("UpDecoderBlock2D",) * 4,
    "block_out_channels": (4,) * 4,
    "layers_per_block": 1,
    "latent_channels": 1,
    "norm_num_groups": 1,
    "sample_size": 64,
}
TRANSFORMER = {"in_channels": 4, "num_layers": 1, "num_single_layers": 1, "attention_head_dim": 16}


def tokenizer(**options):
    core = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    specials = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=77, **specials, **options)


def save_florence(folder):
    torch.manual_seed(0)
    words = tokenizer(extra_special_tokens={"image_token": "<image>"})
    words.add_tokens(["<loc_100>", "<loc_600>"], special_tokens=True)
    layers = {
        f"{half}_{name}": value
        for half in ("encoder", "decoder")
        for name, value in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 8))
    }
    sizes = {"depths": (1,) * 4, "embed_dim": (8,) * 4, "num_heads": (1,) * 4, "num_groups": (1,) * 4}
    config = transformers.Florence2Config(
        text_config={"model_type": "bart", "vocab_size": len(words), "d_model": 8, **layers},
        vision_config={**sizes, "projection_dim": 8, "window_size": 4},
        image_token_id=words.image_token_id,
    )
    model = transformers.Florence2ForConditionalGeneration(config)
    # Random weights would ramble to the token limit.
    model.generation_config.update(exponential_decay_length_penalty=(4, 3.0), min_new_tokens=3)
    model.save_pretrained(folder)
    images = transformers.CLIPImageProcessorPil(size={"height": 64, "width": 64}, do_center_crop=False)
    images.image_seq_length = 5
    parsers = {"pure_text": {}, "description_with_bboxes": {}}
    transformers.Florence2Processor(images, words, post_processor_config=parsers).save_pretrained(folder)
    return folder


def save_flux1(folder):
    torch.manual_seed(0)
    t5 = transformers.T5Config(vocab_size=len(WORDS), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1)
    clip = transformers.CLIPTextConfig(**TEXT, num_hidden_layers=1, bos_token_id=0, eos_token_id=2)
    diffusers.FluxPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=diffusers.AutoencoderKL(**VAE, shift_factor=0.1),
        text_encoder=transformers.CLIPTextModel(clip),
        tokenizer=tokenizer(),
        text_encoder_2=transformers.T5EncoderModel(t5),
        tokenizer_2=tokenizer(),
        transformer=diffusers.FluxTransformer2DModel(
            **TRANSFORMER,
            num_attention_heads=1,
            joint_attention_dim=8,
            pooled_projection_dim=8,
            axes_dims_rope=(4, 4, 8),
        ),
    ).save_pretrained(folder)
    return folder


def save_klein(folder):
    torch.manual_seed(0)
    # The pipeline reads layers 9, 18 and 27.
    qwen = transformers.Qwen3Config(
        **{**TEXT, "num_attention_heads": 1}, num_hidden_layers=28, num_key_value_heads=1, head_dim=4
    )
    diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        vae=diffusers.AutoencoderKLFlux2(**VAE),
        text_encoder=transformers.Qwen3ForCausalLM(qwen),
        tokenizer=tokenizer(chat_template="{{ messages[0].content }}"),
        transformer=diffusers.Flux2Transformer2DModel(
            **TRANSFORMER, num_attention_heads=1, joint_attention_dim=24, axes_dims_rope=(4,) * 4, guidance_embeds=False
        ),
        is_distilled=True,
    ).save_pretrained(folder)
    return folder
