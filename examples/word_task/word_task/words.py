"""The words, and the hint that a guess earns."""

WORDS = """
acorn amber anvil apple baker beach berry blade brick brook cabin candy chair cider cliff cloud coral crane crown dance
delta dream eagle earth ember fable feast field flame flute frost giant glove grain grape heart honey horse ivory jelly
knife lemon light maple marsh medal mouse night novel ocean olive otter pearl piano plant quilt raven river robin salad
scarf sheep shell smoke spice stone storm sugar table tiger torch tower train tulip uncle vault wagon whale wheat zebra
""".split()  # noqa: SIM905


def marks(guess: str, word: str) -> str:
    return "".join("=" if ours == its else "?" if ours in word else "." for ours, its in zip(guess, word, strict=True))
