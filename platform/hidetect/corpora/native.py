"""Public corpora in their own layouts. Each turns one record into rows with our column names."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from hidetect.errors import HidetectError
from hidetect.storage.fields import as_name
from hidetect.storage.records import Item
from hidetect.storage.shard import FilePart

Fields = dict[str, Any]

_SEQXGPT_MODELS = {"gpt2", "gptneo", "gptj", "llama", "gpt3re", "gpt3sum"}
_CHECKGPT_FILE = re.compile(r"(^|/)(?P<kind>gpt|hum|ground)(_task\d_prompt\d)?\.json(\.\w+)?$")
_MAGE_SOURCE = re.compile(
    r"(?P<domain>.+?)_(human|machine_(continuation|specified|topical)_(?P<model>.+)|(?P<gpt4>gpt4))(?P<para>_para)?"
)


class Layout(NamedTuple):
    recognises: Callable[[Fields, FilePart], Any]  # from a file's first record
    rows: Callable[[Item, FilePart], Iterator[Fields]]


def _group(shared_text: Any) -> str:
    return xxh3_64_hexdigest(" ".join(str(shared_text).split()).encode())


def _paired(item: Item, sides: dict[str, Any], generator: Any, group: str) -> Iterator[Fields]:
    source = item.fields.get("source")
    for label, texts in sides.items():
        for index, text in enumerate(texts if isinstance(texts, list) else [texts]):
            yield {
                "id": f"{item.place}:{label}{index}",
                "text": text,
                "label": label,
                "group": group,
                "source": source,
                "domain": source,
                "generator": generator if label == "ai" else None,
            }


def _hc3(item: Item, _: FilePart) -> Iterator[Fields]:
    sides = {"human": item.fields["human_answers"], "ai": item.fields["chatgpt_answers"]}
    return _paired(item, sides, "chatgpt", _group(item.fields["question"]))


def _m4(item: Item, _: FilePart) -> Iterator[Fields]:
    # The prompt differs from model to model, and source_ID is often null: the human text is the link.
    sides = {"human": item.fields["human_text"], "ai": item.fields["machine_text"]}
    return _paired(item, sides, item.fields.get("model"), _group(sides["human"]))


def _seqxgpt(item: Item, _: FilePart) -> Iterator[Fields]:
    text, label = item.fields["text"], item.fields["label"]
    machine = label in _SEQXGPT_MODELS
    # A person wrote the prompt, and it opens the human row and every model's row for that document.
    yield {
        "text": text[int(item.fields.get("prompt_len") or 0) :].lstrip() if label != "human" else text,
        "label": "ai" if machine else label,
        "group": _group(text.split()[:8]),
        "generator": label if machine else None,
    }


def _checkgpt(item: Item, part: FilePart) -> Iterator[Fields]:
    if not (file := _CHECKGPT_FILE.search(part.url)):
        raise HidetectError("CheckGPT's labels are its file names. Keep gpt*.json, hum.json and ground.json.")
    machine = file["kind"] == "gpt"
    field, _, task = part.url.split("/")[-2].partition("_TASK")
    for key, entry in item.fields.items():
        paper, text = (entry["id"], entry["abstract"]) if isinstance(entry, dict) else (key, entry)
        # In task 2 the model wrote the second half of the abstract, so that is the half to compare.
        if task == "2" and not machine and isinstance(text, str):
            text = text[text.find(" ", len(text) // 2) + 1 :]
        yield {
            "id": f"{part.name}:{key}",
            "text": text,
            "label": "ai" if machine else "human",
            "group": paper,
            "domain": field,
            "generator": "chatgpt" if machine else None,
        }


def _coco(item: Item, _: FilePart) -> Iterator[Fields]:
    yield {**item.fields, "text": item.fields["article"]}


def _raid(item: Item, _: FilePart) -> Iterator[Fields]:
    model = item.fields["model"]
    yield {
        **item.fields,
        "text": item.fields["generation"],
        "label": model and ("human" if model == "human" else "ai"),
        "group": item.fields["source_id"],
        "generator": None if model == "human" else model,
    }


def _mage(item: Item, _: FilePart) -> Iterator[Fields]:
    name, number = str(item.fields["src"]), as_name(item.fields["label"])
    if (number == "1" and "_machine_" in name) or (number == "0" and name.endswith("_human")):
        raise HidetectError(
            f"Label {number} contradicts {name!r}: MAGE's 0 is machine. Set corpus.format=table and corpus.labels."
        )
    source = _MAGE_SOURCE.fullmatch(name)
    yield {
        "text": item.fields["text"],
        "label": {"0": "ai", "1": "human"}.get(number or "", number),
        "domain": source and source["domain"],
        "generator": source and (source["model"] or source["gpt4"]),
        "attack": source and source["para"] and "paraphrase",
    }


def _is_seqxgpt(fields: Fields, part: FilePart) -> bool:
    # Human rows have no mark of their own, so the file's name has to tell.
    named = "_lines.json" in part.name and fields.keys() == {"text", "label"}
    return named or fields.keys() == {"text", "label", "prompt_len"}


def _has(*names: str) -> Callable[[Fields, FilePart], bool]:
    return lambda fields, _: "text" not in fields and all(name in fields for name in names)


LAYOUTS = {
    "hc3": Layout(_has("question", "human_answers", "chatgpt_answers"), _hc3),
    "m4": Layout(_has("human_text", "machine_text"), _m4),
    "raid": Layout(_has("generation", "model", "source_id"), _raid),
    "coco": Layout(_has("article", "label"), _coco),
    "seqxgpt": Layout(_is_seqxgpt, _seqxgpt),
    "mage": Layout(
        lambda fields, _: fields.keys() == {"text", "label", "src"} and _MAGE_SOURCE.fullmatch(str(fields["src"])),
        _mage,
    ),
    "checkgpt": Layout(lambda fields, part: "text" not in fields and _CHECKGPT_FILE.search(part.url), _checkgpt),
}
# What those that come as tables call their text.
TEXT_COLUMNS = ("generation", "article", "human_text", "human_answers")
