"""all-MiniLM-L6-v2, frozen. Built from torch's own layers, since importing transformers would take seconds."""

import json
import logging
import os
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from graphkb.errors import InputError

log = logging.getLogger(__name__)
NAME = "sentence-transformers/all-MiniLM-L6-v2"
FEATURES = 2 * 384
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_EARLY_LAYER = 1  # knows the word, where the last layer knows the sentence
_MOST_PIECES, _BATCH = 8, 128
_LAYER_NAMES = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def local_folder() -> Path | None:
    """Where the encoder is, if having it takes no network."""
    if folder := os.environ.get("GRAPHKB_TEXT_ENCODER"):
        return Path(folder).expanduser()
    cached = [try_to_load_from_cache(NAME, name) for name in _FILES]
    return Path(str(cached[0])).parent if all(isinstance(path, str) for path in cached) else None


class TextEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        try:
            folder = local_folder() or _download()
            config, weights = json.loads((folder / _FILES[0]).read_bytes()), load_file(folder / _FILES[2])
            tokenizer = Tokenizer.from_file(folder / _FILES[1])
            tokenizer.padding = None
            self.tokenizer = tokenizer.compile()
            self._build(config, weights)
        except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"Free-form questions need the text encoder {NAME}, which could not be downloaded or read. Put its "
                f"{', '.join(_FILES)} in a folder, and set GRAPHKB_TEXT_ENCODER to it. Templates work without it."
            ) from error
        self.english = json.loads((folder / _FILES[1]).read_bytes())["model"]["vocab"]

    def _build(self, config: dict, weights: dict[str, Tensor]) -> None:
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        if 2 * width != FEATURES or config["num_hidden_layers"] != 6:
            raise ValueError("another model")
        self.words = weights["embeddings.word_embeddings.weight"]
        self.positions = (
            weights["embeddings.position_embeddings.weight"] + weights["embeddings.token_type_embeddings.weight"][0]
        )
        shape = (width, config["num_attention_heads"], config["intermediate_size"], 0.0, "gelu", epsilon)
        self.norm, layer = nn.LayerNorm(width, epsilon), nn.TransformerEncoderLayer(*shape, batch_first=True)
        self.layers = nn.ModuleList(deepcopy(layer) for _ in range(6))
        state = {}
        for part in ("weight", "bias"):
            state[f"norm.{part}"] = weights[f"embeddings.LayerNorm.{part}"]
            for i in range(len(self.layers)):
                theirs = f"encoder.layer.{i}"
                state |= {f"layers.{i}.{a}.{part}": weights[f"{theirs}.{b}.{part}"] for a, b in _LAYER_NAMES.items()}
                projections = [weights[f"{theirs}.attention.self.{name}.{part}"] for name in ("query", "key", "value")]
                state[f"layers.{i}.self_attn.in_proj_{part}"] = torch.cat(projections)
        self.load_state_dict(state, assign=True)
        self.requires_grad_(False).eval()

    @torch.no_grad()
    def forward(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each sentence, (1 + words, FEATURES) at half precision: the whole sentence, and then each word."""
        split = {word: self._split(word) for word in {word for words in sentences for word in words}}
        pieces = [[split[word] for word in words] for words in sentences]
        by_length: dict[int, list[int]] = {}
        for i, sentence in enumerate(pieces):
            by_length.setdefault(sum(map(len, sentence)), []).append(i)
        results = dict[int, Tensor]()
        for group in by_length.values():
            for first in range(0, len(group), _BATCH):
                chosen = group[first : first + _BATCH]
                results.update(zip(chosen, self._encode([pieces[i] for i in chosen]), strict=True))
                if len(results) // 10_000 > (len(results) - len(chosen)) // 10_000:
                    log.info("Encoded %d of %d wordings.", len(results), len(sentences))
        return [results[i] for i in range(len(sentences))]

    def _split(self, word: str) -> list[int]:
        return self.tokenizer.encode(word, add_special_tokens=False).ids[:_MOST_PIECES] or [self.english["[UNK]"]]

    def _encode(self, sentences: list[list[list[int]]]) -> list[Tensor]:
        """All of one length, so nothing is padded."""
        start, end = self.english["[CLS]"], self.english["[SEP]"]
        ids = torch.tensor([[start, *(piece for word in words for piece in word), end] for words in sentences])
        states = [self.norm(self.words[ids] + self.positions[: ids.shape[1]])]
        for layer in self.layers:
            states.append(layer(states[-1]))
        both, results = torch.cat([states[_EARLY_LAYER], states[-1]], -1), []
        for rows, words in zip(both, sentences, strict=True):
            means = torch.segment_reduce(rows[1:-1], "mean", lengths=torch.tensor([len(word) for word in words]))
            results.append(torch.cat([rows.mean(0, keepdim=True), means]).half())
        return results


def _download() -> Path:
    log.info("Downloading the text encoder %s (90 MB). This happens once.", NAME)
    try:
        paths = [hf_hub_download(NAME, name) for name in _FILES]
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise OSError(error) from error
    return Path(paths[0]).parent
