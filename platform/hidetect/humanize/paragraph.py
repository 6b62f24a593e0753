"""Methods that rewrite or rearrange a whole text."""

from hidetect.humanize.dice import Dice
from hidetect.text.sentences import split_sentences


def reorder(text: str, dice: Dice, _: float) -> str:
    """The blocks on either side of one sentence change places. Of two sentences, the second comes first."""
    sentences = split_sentences(text)
    if len(sentences) < 2:
        return text
    pivot = 1 + dice.below(max(len(sentences) - 2, 1))
    blocks = ["".join(sentences[:pivot]), sentences[pivot], "".join(sentences[pivot + 1 :])]
    # The white space stays where it was, so that no two blocks run together.
    before, middle, after = (block.strip() for block in blocks)
    first_gap, second_gap = (block[len(block.rstrip()) :] or " " for block in blocks[:2])
    return f"{after}{first_gap}{middle}{second_gap}{before}" if after else f"{middle}{first_gap}{before}"


def paragraph_breaks(text: str, dice: Dice, share: float) -> str:
    sentences = split_sentences(text)
    unbroken = [index for index, sentence in enumerate(sentences[:-1]) if not sentence.endswith("\n")]
    for index in dice.share(unbroken, share):
        sentences[index] = sentences[index].rstrip() + "\n\n"
    return "".join(sentences)
