"""What each character outside ASCII stands for in plain text."""

import unicodedata
from functools import cache

from anyascii import anyascii

# Cyrillic, Greek and Armenian letters by their shape. A transliteration would give their sound.
_LOOK_ALIKES = {
    "A": "АΑ", "B": "ВΒ", "C": "СϹ", "E": "ЕΕ", "F": "Ϝ", "G": "Ԍ", "H": "НΗҺ", "I": "ІΙӀ", "J": "ЈͿ",
    "K": "КΚ", "L": "Լ", "M": "МΜϺ", "N": "Ν", "O": "ОΟՕ", "P": "РΡ", "Q": "Ԛ", "S": "ЅՏ", "T": "ТΤ",
    "U": "Ս", "V": "Ѵ", "W": "Ԝ", "X": "ХΧ", "Y": "УΥҮ", "Z": "Ζ",
    "a": "аαɑ", "b": "Ьь", "c": "сϲ", "d": "ԁ", "e": "еεҽ", "g": "ցɡ", "h": "һհ", "i": "іι", "j": "јϳ",
    "k": "кκ", "l": "ӏ", "m": "м", "n": "ոηп", "o": "оοօσ", "p": "рρ", "q": "ԛզ", "r": "г", "s": "ѕ",
    "t": "тτ", "u": "υս", "v": "νѵ", "w": "ԝѡω", "x": "хχ", "y": "уγү",
}  # fmt: skip
_TWINS = {twin: letter for letter, twins in _LOOK_ALIKES.items() for twin in twins}

_PUNCTUATION = {
    **dict.fromkeys("‘’‚‛′´ʼʻ‹›", "'"),
    **dict.fromkeys("“”„‟″«»", '"'),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("—―•◦‣·", " "),
}
# Blank on screen, though Unicode files them as letters or symbols.
_FILLERS = "\u115f\u1160\u3164\uffa0\ufffd"


@cache
def plain_symbol(character: str) -> str:
    """Fold spaces, quotes, invisible characters and emoji. Letters stay."""
    category = unicodedata.category(character)
    if character.isspace() or character == "\u2800":
        return " "
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    if category[0] == "C" or category in ("So", "Sk") or character in _FILLERS:
        return ""
    if category[0] in "LM":
        return character
    compatible = unicodedata.normalize("NFKC", character)
    return compatible if compatible.isascii() else character


@cache
def plain_latin(character: str) -> str:
    """As `plain_symbol`, and accented, styled and look-alike letters become the ASCII ones they resemble."""
    symbol = plain_symbol(character)
    if symbol != character or unicodedata.category(character)[0] not in "LM":
        return symbol
    if character in _TWINS:
        return _TWINS[character]
    letters = "".join(
        _TWINS.get(part) or (anyascii(part) if unicodedata.name(part, "").startswith("LATIN") else part)
        for part in unicodedata.normalize("NFKD", character)
        if unicodedata.category(part)[0] != "M"
    )
    return letters if letters.isascii() else character
