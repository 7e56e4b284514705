"""Real small models, and tiny untrained ones of other architectures."""

import torch
import transformers

BASE = "hf:HuggingFaceTB/SmolLM2-135M"
INSTRUCT = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"

_SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
    "vocab_size": 258,
    "max_position_embeddings": 1024,
    "eos_token_id": 256,
    "bos_token_id": 257,
    "pad_token_id": 256,
}
_GROUPED = {"num_key_value_heads": 2, "intermediate_size": 64}
ARCHITECTURES = {
    "llama": _GROUPED,
    "olmo2": _GROUPED,
    "gpt2": {},
    "mistral": _GROUPED | {"sliding_window": 8},
    "gemma3_text": _GROUPED
    | {
        "head_dim": 8,
        "sliding_window": 8,
        "final_logit_softcapping": 5.0,
        "tie_word_embeddings": False,
        "layer_types": ["sliding_attention", "full_attention"],
    },
    "lfm2": _GROUPED | {"layer_types": ["conv", "full_attention"]},
}
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"


def tiny(folder, architecture="llama", template=TEMPLATE, seed=0, **changes):
    """Save a model with random weights and a token for each byte, and return its `hf:` name."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    torch.manual_seed(seed)
    shape = _SHAPE | ARCHITECTURES.get(architecture, {}) | changes
    config = transformers.AutoConfig.for_model(architecture, **shape)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    alphabet = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "</s>", "<s>"]
    core = Tokenizer(models.BPE({piece: place for place, piece in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="</s>", bos_token="<s>", chat_template=template
    ).save_pretrained(folder)
    return f"hf:{folder}"
