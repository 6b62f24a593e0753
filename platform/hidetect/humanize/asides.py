"""Sentences about nothing in particular, put together from parts so that no single one can be learned."""

from hidetect.humanize.dice import Dice

_WHO = (
    "my neighbor|a retired teacher|the bus driver|her younger brother|one of the tourists|our landlord|"
    "the night porter|a friend from school|his aunt|the new librarian|somebody upstairs|the team's coach|"
    "an old fisherman|my cousin|the mayor|a girl on the train|their dentist|the baker|a colleague of mine|"
    "the man next door|my grandmother|a delivery driver|the youngest student|our guide"
)
_DID = (
    "painted the fence green|bought a second-hand piano|lost an umbrella|planted three rows of beans|"
    "missed the last ferry|adopted a stray cat|learned to juggle|burned the toast|sold a box of old records|"
    "repaired a wobbly chair|found a coin in the garden|took up the trumpet|forgot to water the ferns|"
    "walked to the lighthouse|made far too much soup|won a pair of skates|left the keys in the door|"
    "photographed a heron|knitted a long scarf|complained about the parking|cleared out the attic|"
    "ordered the wrong tiles|fell asleep at the cinema|borrowed a ladder"
)
_WHEN = (
    "last spring|on Tuesday|after the storm|before breakfast|two years ago|during the holidays|yesterday|"
    "at the weekend|late one evening|in November|the other day|just after noon|while it was raining|"
    "on the way home|for no clear reason|early this morning"
)
_SHAPES = ("{who} {did} {when}.", "{when}, {who} {did}.", "{who} {did}.")


def aside(dice: Dice) -> str:
    who, did, when = (dice.choice(options.split("|")) for options in (_WHO, _DID, _WHEN))
    sentence = dice.choice(_SHAPES).format(who=who, did=did, when=when)
    return sentence[0].upper() + sentence[1:]
