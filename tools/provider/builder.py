"""Language models in 4 bits, from onnxruntime-genai's builder."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

# The builder's options for each form. On a CPU, its accuracy level is 4 by default.
FORMS = {
    "genai": [],
    "genai-level0": ["accuracy_level=0"],
    # The builder cannot write a quantised embedding in this form.
    "genai-qdq": ["use_qdq=true", "shared_embeddings=false", "op_types_to_quantize=MatMul"],
}


def _save_random_qwen(family: str, folder: Path) -> None:
    """Two layers. Qwen2 has biases in its attention, and Qwen3 norms each head of q and k."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    config = AutoConfig.for_model(
        family,
        vocab_size=1000,
        hidden_size=192,
        intermediate_size=416,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        head_dim=32 if family == "qwen2" else 64,
        max_position_embeddings=512,
        tie_word_embeddings=family == "qwen3",
        bos_token_id=1,
        eos_token_id=2,
    )
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(config)
    # Biases start as 0 and the scales of norms as 1, which would hide a fault in using them.
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += torch.randn_like(parameter) * (0.3 if parameter.ndim == 1 else 0.05)
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMOLLM2).save_pretrained(folder)  # The builder needs one.


def build(network: str, form: str, folder: Path) -> None:
    """Write `smollm2`, or a small random `qwen2` or `qwen3`, as onnxruntime-genai loads it."""
    from huggingface_hub import snapshot_download

    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        if network == "smollm2":
            files = ["*config.json", "tokenizer.json", "model.safetensors"]
            source = Path(snapshot_download(SMOLLM2, allow_patterns=files))
        else:
            _save_random_qwen(network, source)
        command = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        command += ["-i", str(source), "-o", str(folder), "-c", str(Path(scratch, "cache"))]
        command += ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false", *FORMS[form]]
        subprocess.run(command, env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"}, check=True)
