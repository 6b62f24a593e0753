from collections import Counter

import pytest

from hidetect.errors import HidetectError


def brief(rows):
    return [(row.text, row.label, row.generator) for row in rows]


def groups(rows):
    return len({row.group for row in rows})


def test_hc3(write, rows_of):
    record = {
        "question": "Why?",
        "human_answers": ["h1", "h2"],
        "chatgpt_answers": ["m", ""],
        "source": "eli5",
    }
    rows = rows_of(write("all.jsonl", [record]))
    assert brief(rows) == [("h1", "human", None), ("h2", "human", None), ("m", "ai", "chatgpt")]
    assert (groups(rows), len({row.id for row in rows}), rows[0].domain) == (1, 3, "eli5")


def test_m4_links_the_files_of_one_human_text(write, rows_of, tmp_path):
    for model in ("a", "b"):
        write(f"{model}.jsonl", [{"prompt": model, "human_text": "h", "machine_text": model, "model": model}])
    rows = rows_of(tmp_path)
    assert brief(rows) == [("h", "human", None), ("a", "ai", "a"), ("h", "human", None), ("b", "ai", "b")]
    assert groups(rows) == 1


def test_seqxgpt_drops_the_human_prompt_from_machine_rows(write, rows_of, tmp_path):
    prompt = "one two three four five six seven eight nine."
    write("en_gpt2_lines.jsonl", [{"text": f"{prompt} Machine.", "prompt_len": len(prompt), "label": "gpt2"}])
    write("en_human_lines.jsonl", [{"text": f"{prompt} Person.", "label": "human"}])
    rows = rows_of(tmp_path)
    assert brief(rows) == [("Machine.", "ai", "gpt2"), (f"{prompt} Person.", "human", None)]
    assert groups(rows) == 1


def test_checkgpt(write, rows_of, tmp_path):
    write("v1/CS_TASK2/gpt.json", [{"p1": "m"}])
    write("v1/CS_TASK2/hum.json", [{"p1": "the first half, the rest"}])
    write("v2/PHX/gpt_task1_prompt3.json", [{"0": {"id": "p2", "title": "t", "abstract": "m"}}])
    write("v2/PHX/ground.json", [{"0": {"id": "p2", "title": "t", "abstract": "h"}}])
    assert [(row.text, row.label, row.group, row.domain) for row in rows_of(tmp_path)] == [
        ("m", "ai", "p1", "CS"),
        ("the rest", "human", "p1", "CS"),
        ("m", "ai", "p2", "PHX"),
        ("h", "human", "p2", "PHX"),
    ]


def test_coco(write, rows_of):
    path = write("gpt2_500_train.jsonl", [{"article": "h", "label": "human"}, {"article": "m", "label": "machine"}])
    assert brief(rows_of(path)) == [("h", "human", None), ("m", "ai", None)]


def test_raid(write, rows_of):
    table = 'id,source_id,model,attack,domain,generation\n1,1,human,none,news,h\n2,1,mpt,synonym,news,"m\nm"\n'
    rows = rows_of(write("train.csv", table))
    assert brief(rows) == [("h", "human", None), ("m\nm", "ai", "mpt")]
    assert [(row.group, row.attack, row.level) for row in rows] == [
        ("1", None, None),
        ("1", "synonym", "word"),
    ]


def test_mages_zero_is_machine(write, rows_of):
    table = "text,label,src\nh,1,cmv_human\nm,0,sci_gen_machine_continuation_flan_t5_large\np,0,cnn_gpt4_para\n"
    rows = rows_of(write("valid.csv", table))
    assert brief(rows) == [("h", "human", None), ("m", "ai", "flan_t5_large"), ("p", "ai", "gpt4")]
    assert [(row.domain, row.method) for row in rows] == [
        ("cmv", None),
        ("sci_gen", None),
        ("cnn", "paraphrase"),
    ]
    with pytest.raises(HidetectError, match="contradicts"):
        rows_of(write("flipped.csv", "text,label,src\nh,0,cmv_human\n"))
    with pytest.raises(HidetectError, match="Unknown label '1'"):
        rows_of(write("other.csv", "text,label,src\nh,1,reddit\n"))


@pytest.mark.parametrize(
    ("name", "human", "ai"), [("hc3", 211, 71), ("m4", 38, 38), ("raid", 10, 58), ("seqxgpt", 42, 159)]
)
def test_real_excerpts(shared, rows_of, name, human, ai):
    rows = rows_of(shared / "corpora/native" / name)
    assert Counter(row.label for row in rows) == {"human": human, "ai": ai}
    assert len({row.id for row in rows}) == len(rows) > groups(rows)
