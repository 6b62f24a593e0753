"""Tiny random models hold the machinery to its contracts. Small real ones show that it writes sense."""

import re
import shutil

import pytest
import torch
import transformers as hf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hidetect.errors import HidetectError
from hidetect.humanize.dice import Dice
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer, check_models
from hidetect.humanize.pens import LinePen, Pen, SentencePen
from hidetect.humanize.pieces import MAX_PIECE_CHARACTERS, cut
from hidetect.humanize.registry import METHODS
from hidetect.humanize.steps import CausalSteps, EncoderDecoderSteps
from hidetect.humanize.writer import _without_chatter
from hidetect.models.hardware import Runtime

PROSE = (
    "The old farmer opened the gate. Several horses crossed the wide field. "
    "His young daughter watched the river. A cold wind reached the small village."
)
NON_LATIN = "Это первое предложение. А вот и второе!\n\n这是一个句子。还有一个。"
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "!", "?"),
    *"😀😊🙂🤔👍🎉✨🌟💡📚",
    *sorted(set(re.findall(r"\w+", PROSE.lower()))),
    *("barn", "cart", "dog", "green", "hill", "lamp", "moved", "slow", "stone", "tree", "warm", "wall"),
]
NAMES = [name for name, method in METHODS.items() if method.models]
CPU = Runtime("cpu", threads=1)


def tiny(kind):
    torch.manual_seed(0)
    ids = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    one = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "initializer_range": 0.4,
        **ids,
    }
    two = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.4, **ids}
    two |= {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "decoder_start_token_id": 0}
    t5 = {"d_model": 16, "d_ff": 16, "num_layers": 1, "decoder_start_token_id": 0, **ids}
    builders = {
        "bert": lambda: hf.BertForMaskedLM(hf.BertConfig(intermediate_size=16, **one)),
        "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**one)),
        "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(intermediate_size=16, **one)),
        "bart": lambda: hf.BartForConditionalGeneration(hf.BartConfig(**two)),
        "marian": lambda: hf.MarianMTModel(hf.MarianConfig(decoder_vocab_size=len(VOCABULARY), **two)),
        "t5": lambda: hf.T5ForConditionalGeneration(hf.T5Config(**t5)),
    }
    return builders[kind]().eval()


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    tokenizer = hf.BertTokenizer(vocab={word: index for index, word in enumerate(VOCABULARY)})
    found = {kind: str(tmp_path_factory.mktemp(kind)) for kind in ("bert", "bart", "gpt2")}
    for kind, folder in found.items():
        tiny(kind).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return found


@pytest.fixture(scope="module")
def humanizer(folders):
    models = dict.fromkeys(("refill", "translate_out", "translate_back", "paraphrase"), folders["bart"])
    models |= {"synonyms": folders["bert"], "emoji": folders["gpt2"]}
    return Humanizer(HumanizeConfig(methods=NAMES, models=models), CPU)


@settings(deadline=None)
@given(st.lists(st.sampled_from([PROSE, NON_LATIN, "x" * 700, "and so " * 100, "\n", " ", "."])).map("".join))
def test_pieces_are_short_and_give_the_text_back(text):
    for sentences in (1, 3):
        pieces = cut(text, sentences)
        assert "".join(pieces) == text
        assert all(len(piece.strip()) <= MAX_PIECE_CHARACTERS and "\n" not in piece.strip() for piece in pieces)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=5, deadline=None)
@given(st.lists(st.sampled_from([PROSE, NON_LATIN, "A [MASK] {gate} for the [SEP] farmer."]), max_size=3))
@example([PROSE, "x" * 5000, NON_LATIN])
def test_a_model_keeps_the_paragraphs_and_what_is_not_english(humanizer, name, paragraphs):
    text = "\n\n".join(paragraphs)
    result, *untouched = humanizer.rewrite(name, [text, "", "Word", NON_LATIN], list("abcd"))
    assert untouched == ["", "Word", NON_LATIN]
    for old, new in zip(text.split("\n"), result.split("\n"), strict=True):
        assert new == old or ("farmer" in old and new.strip())


@pytest.mark.parametrize("name", ["synonyms", "refill_sentences", "paraphrase", "emoji_cogeneration"])
def test_a_text_comes_out_the_same_alone_and_in_a_batch(humanizer, name):
    texts, ids = [PROSE, PROSE, PROSE[32:], PROSE[:-8], f"{PROSE}\n{PROSE}", PROSE[4:]], list("abcdef")
    together = humanizer.rewrite(name, texts, ids)
    assert together == [humanizer.rewrite(name, [text], [id])[0] for text, id in zip(texts, ids, strict=True)]
    assert together != texts
    assert name != "emoji_cogeneration" or "".join(together).isascii()


@pytest.mark.parametrize("name", ["synonyms", "paraphrase", "emoji_cogeneration"])
def test_a_very_long_text_is_rewritten_to_its_end(humanizer, name):
    (result,) = humanizer.rewrite(name, [f"{PROSE} " * 100], ["long"])
    assert result[-3000:] != (f"{PROSE} " * 100)[-3000:]
    assert len(result) > 30 * len(PROSE)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bart", "marian", "t5"])
@torch.inference_mode()
def test_steps_match_one_plain_pass_through_padding_and_dropped_rows(kind):
    network, prompts = tiny(kind), [[20, 21, 22, 23, 24], [25, 26], [27, 28, 29]]
    steps = (EncoderDecoderSteps if network.config.is_encoder_decoder else CausalSteps)(network, prompts)
    for rows, tokens in (([0, 1, 2], [30, 31, 32]), ([1, 2], [33, 34])):
        steps.logits()
        steps.advance(rows, tokens)
    if network.config.is_encoder_decoder:
        plain = network(torch.tensor([[25, 26]]), decoder_input_ids=torch.tensor([[0, 31, 33]]))
    else:
        plain = network(torch.tensor([[25, 26, 31, 33]]))
    torch.testing.assert_close(steps.logits()[0], plain.logits[0, -1], atol=1e-4, rtol=1e-4)


def test_a_pen_samples_from_the_nucleus():
    def drawn(top_p):
        pen = Pen(Dice(0), top_p, 1000)
        return [pen.write([(7, 0.6), (8, 0.3), (9, 0.1)], {0}) for _ in range(600)]

    assert set(drawn(0)) == {7}
    assert set(drawn(0.8)) == {7, 8}
    assert 360 < drawn(0.8).count(7) < 440


def test_a_chat_models_commentary_is_left_out():
    words = ["<end>", "\n", "It pours", ".\n"]
    pen = LinePen(Dice(0), 0, 50, lambda tokens: "".join(words[token] for token in tokens))
    assert [pen.write([(token, 1)], {0}) and pen.done for token in (1, 2, 3)] == [False, False, True]
    assert _without_chatter('It pours."', "It rains.") == "It pours."
    assert _without_chatter("I can paraphrase it. It pours.", "It rains.") == ""
    assert _without_chatter("We rewrite laws.", "Laws get rewritten.") == "We rewrite laws."


def test_the_model_sees_an_emoji_after_each_sentence_and_the_reader_none():
    words = ["<end>", "Mr", ".", " Lee", " left", " She", " stayed", " 🙂"]
    pen = SentencePen(Dice(0), 0, 50, 2, lambda tokens: "".join(words[token] for token in tokens), [[7]])
    wanted = [1, 2, 3, 4, 2, 5, 5, 6, 2]
    seen = [pen.write([(0, 0.9), (token, 0.1)], {0}) for token in wanted]
    assert "".join(words[token] for token in seen) == "Mr. Lee left. 🙂 She stayed."
    assert pen.done
    assert 7 not in pen.written


@pytest.mark.parametrize(
    ("method", "role", "kind", "message"),
    [
        ("synonyms", "synonyms", "gpt2", "takes a masked language model"),
        ("refill_sentences", "refill", "bert", "takes a model that fills masks"),
        ("emoji_cogeneration", "emoji", "bart", "takes a causal language model"),
        ("paraphrase+reorder", "paraphrase", "bert", "takes a model that generates text"),
        ("synonyms", "synonyms", "/no/such/model", "Cannot use models.synonyms=/no/such/model"),
    ],
)
def test_a_model_that_cannot_play_its_role_is_refused_at_the_start(folders, method, role, kind, message):
    with pytest.raises(HidetectError, match=message):
        check_models(HumanizeConfig(methods=method, models={role: folders.get(kind, kind)}))


def test_weights_without_the_language_head_or_cut_short_are_refused(folders, tmp_path):
    shutil.copytree(folders["bert"], tmp_path, dirs_exist_ok=True)
    config = HumanizeConfig(methods="synonyms", models={"synonyms": str(tmp_path)})
    tiny("bert").bert.save_pretrained(tmp_path)
    with pytest.raises(HidetectError, match="lack cls"):
        Humanizer(config, CPU)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(HidetectError, match=r"Cannot use models\.synonyms"):
        Humanizer(config, CPU)


def real(name, text, **options):
    config = HumanizeConfig(methods=name, model_set="small", **options)
    return Humanizer(config, CPU).rewrite(name, [text], ["id"])[0]


def test_real_synonyms_change_content_words_only():
    result = real("synonyms", PROSE, rates={"synonyms": 0.2})
    changed = [old for old, new in zip(PROSE.split(), result.split(), strict=True) if old != new]
    assert 1 <= len(changed) <= 6
    assert not {"The", "the", "His", "A"} & set(changed)


def test_a_real_round_trip_comes_back_in_english_with_its_meaning():
    models = {"translate_back": "google/flan-t5-small"}
    text = "The children like to play in the garden.\nWe purchased a new car."
    first, second = real("backtranslate", text, models=models).split("\n")
    assert "children" in first.lower() and "garden" in first
    assert "new car" in second and "purchased" not in second
