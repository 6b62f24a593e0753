"""Two synthetic styles of English, made of word lists, for detectors to tell apart. Neither is anyone's writing."""

from random import Random

_SHARED = [
    "the",
    "and",
    "of",
    "to",
    "that",
    "with",
    "for",
    "this",
    "are",
    "it",
    "be",
    "have",
    "from",
    "not",
    "they",
]
_PLAIN = [
    "dog",
    "bus",
    "rain",
    "mum",
    "shop",
    "tea",
    "went",
    "got",
    "bit",
    "cold",
    "bike",
    "road",
    "pub",
    "mate",
    "shed",
    "coat",
    "walk",
    "lunch",
    "cat",
    "gate",
    "mud",
    "stuff",
    "guess",
    "yeah",
    "kid",
    "van",
    "beach",
    "chips",
    "sock",
    "late",
    "loud",
    "fell",
    "broke",
    "wet",
    "door",
    "box",
    "street",
]
_MACHINE = [
    "delve",
    "tapestry",
    "comprehensive",
    "furthermore",
    "leverage",
    "crucial",
    "landscape",
    "multifaceted",
    "foster",
    "robust",
    "paradigm",
    "innovative",
    "holistic",
    "pivotal",
    "seamless",
    "underscore",
    "navigate",
    "dynamic",
    "framework",
    "insights",
    "transformative",
    "essential",
    "synergy",
    "nuanced",
    "facilitate",
    "ultimately",
    "moreover",
    "intricate",
    "enhance",
    "strategic",
]


def _text(own, other, seed, words, blend):
    random = Random(seed)
    sentences = []
    while words > 0:
        length = min(words, random.randint(8, 14))
        pools = random.choices([_SHARED, own, other], [0.45, 0.55 * (1 - blend), 0.55 * blend], k=length)
        sentences.append(" ".join(map(random.choice, pools)).capitalize() + ".")
        words -= length
    return " ".join(sentences)


def plain_text(seed, words=120, blend=0.0):
    """The style that stands for the label `human`. `blend` is the share of its words from the other style."""
    return _text(_PLAIN, _MACHINE, f"plain {seed}", words, blend)


def machine_text(seed, words=120, blend=0.0):
    return _text(_MACHINE, _PLAIN, f"machine {seed}", words, blend)


def labelled_rows(n, words=60):
    """Pairs that share a group. Some are blended, so that a coarse stage leaves work for the next."""
    styles = (("human", plain_text), ("ai", machine_text))
    return [
        {
            "id": f"row-{i}",
            "group": f"g{i // 2}",
            "label": label,
            "text": write(i, words, blend=0.1 * (i // 2 % 4)),
        }
        for i in range(n)
        for label, write in [styles[i % 2]]
    ]
