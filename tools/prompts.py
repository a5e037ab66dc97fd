"""SigLIP's text embeddings, for the tools that fit a shipped head to prompts.

They share a space with the `siglip.POOLED_SLICE` part of a face's embedding. The text tower is
downloaded to Hugging Face's cache, and each embedding is cached beside it, so a repeated run does
not load the tower.
"""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import cached_assets_path

from beautydesk.models.files import SIGLIP
from beautydesk.util.arrays import Array
from beautydesk.util.storage import write_atomically

TOKEN_COUNT = 64
"""SigLIP was trained on text padded to this length, and pools the last position."""
BATCH_SIZE = 16


def embed_prompts(prompts: Sequence[str]) -> Array:
    """Return one unit-norm embedding per prompt."""
    missing = sorted({prompt for prompt in prompts if not _get_cache_path(prompt).exists()})
    if missing:
        _cache_embeddings(missing)
    return np.stack([np.load(_get_cache_path(prompt)) for prompt in prompts])


def _get_cache_path(prompt: str) -> Path:
    directory = cached_assets_path("beautydesk", "prompts", SIGLIP.revision)
    return directory / f"{hashlib.sha256(prompt.encode()).hexdigest()}.npy"


@functools.cache
def _load_text_tower() -> tuple[Any, Any]:
    """Return the tokenizer and the model."""
    from transformers import AutoTokenizer, SiglipTextModel

    return (
        AutoTokenizer.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision),
        SiglipTextModel.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision),
    )


def _cache_embeddings(prompts: list[str]) -> None:
    import torch

    tokenizer, model = _load_text_tower()
    for start in range(0, len(prompts), BATCH_SIZE):
        batch = prompts[start : start + BATCH_SIZE]
        tokens = tokenizer(batch, padding="max_length", max_length=TOKEN_COUNT, return_tensors="pt")
        with torch.no_grad():
            rows = torch.nn.functional.normalize(model(**tokens).pooler_output).numpy()
        for prompt, row in zip(batch, rows, strict=True):
            with (
                write_atomically(_get_cache_path(prompt)) as temporary_path,
                temporary_path.open("wb") as file,
            ):
                np.save(file, row)
