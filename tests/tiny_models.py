"""Models that are real in every way but size."""

import numpy as np
import torch
from tokenizers import ByteLevelBPETokenizer, processors
from transformers import (
    AutoTokenizer,
    GPT2Config,
    GPT2LMHeadModel,
    PreTrainedTokenizerFast,
    RobertaConfig,
    RobertaForSequenceClassification,
    RobertaForTokenClassification,
    RobertaModel,
)
from upath import UPath

from hidetect.detection.calibration import LENGTH_EDGES, Calibration, Tail
from hidetect.detection.cascade import Cascade
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Reading
from hidetect.detection.saved import SavedDetector, SavedStage
from hidetect.models.blueprint import Blueprint
from hidetect.models.ngram import NgramStage
from hidetect.training.config import NgramConfig
from hidetect.training.ngram_fit import featurize, fit_ngram
from samples import labelled_rows, plain_text


def save_tiny_encoder(folder):
    tokenizer = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    texts = [row["text"] for row in labelled_rows(40)]
    tokenizer.train_from_iterator(texts, vocab_size=600, special_tokens=special, show_progress=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="<pad>", model_max_length=512
    ).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    RobertaModel(RobertaConfig(vocab_size=600, max_position_embeddings=514, **sizes)).save_pretrained(folder)
    return folder


def save_tiny_detector(folder, encoder):
    """A fitted n-gram stage, and an untrained encoder that nudges the scores of about half of the plain texts."""
    rows = labelled_rows(200)
    is_ai = np.array([row["label"] == "ai" for row in rows])
    present = featurize([[row["text"] for row in rows]], 14)
    fit_ngram(present, is_ai, np.arange(len(rows)) // 2 % 3, NgramConfig(bits=14), folder)
    blueprint = Blueprint.of_pretrained(str(encoder), 512)
    torch.manual_seed(0)
    blueprint.save(folder / "subdivision", blueprint.build().state_dict(), whole=True)

    middle = float(np.median(NgramStage(folder / "coarse").score([plain_text(seed) for seed in range(40)])))
    fusion = Fusion(human_exit=middle, ai_exit=-middle, coarse_weight=1.0, subdivision_weight=0.5, tail_scale=0.5)
    tail = Tail.of(np.linspace(-10, 1, 1200).tolist())
    kinds = {"coarse": "ngram", "subdivision": "encoder"}
    stages = {name: SavedStage.of(kind, folder / name) for name, kind in kinds.items()}
    cascade = Cascade(Reading(), fusion, Calibration(tail, [tail] * (len(LENGTH_EDGES) + 1)))
    held_out = {"flag_rates": [{"budget": 0.01, "human": 0.008, "ai": 0.9}]}
    SavedDetector(UPath(folder), "tiny", cascade, stages, {}, held_out).write_manifest()
    return str(folder)


def _save_with_tokenizer(model, folder, encoder):
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return folder


def save_tiny_classifier(folder, encoder):
    """Untrained, with weights large enough that texts get different scores."""
    torch.manual_seed(0)
    config = RobertaConfig.from_pretrained(encoder, id2label={0: "Fake", 1: "Real"}, initializer_range=0.3)
    return _save_with_tokenizer(RobertaForSequenceClassification(config), folder, encoder)


def save_tiny_tagger(folder, encoder):
    """Untrained, so it takes some words for entities at random."""
    torch.manual_seed(0)
    tags = {0: "O", 1: "B-PER", 2: "I-PER"}
    config = RobertaConfig.from_pretrained(encoder, id2label=tags, initializer_range=0.3)
    return _save_with_tokenizer(RobertaForTokenClassification(config), folder, encoder)


def save_tiny_causal(folder, encoder, seed):
    torch.manual_seed(seed)
    config = GPT2Config(vocab_size=600, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=2)
    config.initializer_range = 0.2
    return _save_with_tokenizer(GPT2LMHeadModel(config), folder, encoder)
