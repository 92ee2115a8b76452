"""The one step that every smoothed model repeats, and Witten-Bell's weights for it.

A model mixes what it saw after a context h with its estimate for h', which is h without its first word:

    p(w | h) = own + backoff * p(w | h')

Every function here works on plain numbers and on NumPy arrays alike.
"""

from typing import Any, NamedTuple

Numbers = Any  # a number, or an array of them


class Interpolation(NamedTuple):
    """The two terms of the step, for one n-gram or for each of many."""

    own: Numbers  # the probability that the n-gram earns by its own count
    backoff: Numbers  # the weight that its context leaves to the shorter context

    def over(self, shorter: Numbers) -> Numbers:
        """Return p(w | h), given p(w | h')."""
        return self.own + self.backoff * shorter


def share(part: Numbers, whole: Numbers) -> Numbers:
    """Return part / whole. Where the whole is 0 the part must be 0 too, and so is the result."""
    return part / (whole + (whole == 0))


def divided(own: Numbers, passed_on: Numbers, whole: Numbers) -> Interpolation:
    """The step in which these are parts of a context's count. An unseen context passes straight on."""
    unseen = whole == 0
    return Interpolation(own / (whole + unseen), (passed_on + unseen) / (whole + unseen))


def witten_bell(
    count: Numbers, total: Numbers, followers: Numbers, novelty: float = 1, missing: Numbers = 0
) -> Interpolation:
    """Witten and Bell 1991: the more distinct words follow a context, the likelier a new one is.

    `count` is the n-gram's, `total` sums the counts after its context, and `followers` is how many distinct words
    those are. Each of them adds `novelty` to the weight of the shorter context. So does each `missing` occurrence of
    the context, whose follower is not known.
    """
    reserved = novelty * followers + missing
    return divided(count, reserved, total + reserved)
