"""Submit the tasks that sum many bundles into one for each range of keys.

If each bundle were sliced into all the final ranges at once, the tasks would grow with the square of the text. So a
range is divided into just a few. Within each of those, the slices are summed in groups, and then it is divided again.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ngramdb.cluster import worker
from ngramdb.cluster.bundles import SAMPLES_IN_A_TASK, Key
from ngramdb.settings import MAX_ORDER
from ngramdb.support.batching import batched

_MOST_SLICES = 32  # of one bundle
_SAMPLES_IN_A_RANGE = SAMPLES_IN_A_TASK // 3  # which leaves room for chance
_ALL_KEYS: tuple[Key, Key] = (0,), (MAX_ORDER + 1,)


class Remote(NamedTuple):
    """A bundle on the cluster."""

    future: Any
    samples: list[Key]  # sorted; they tell its size

    def samples_between(self, low: Key, high: Key) -> list[Key]:
        return self.samples[bisect_left(self.samples, low) : bisect_left(self.samples, high)]


def final_groups(
    client: Any, bundles: list[Remote], order: int, keys: tuple[Key, Key] = _ALL_KEYS
) -> Iterator[list[Remote]]:
    """For each final range in order, the bundles that have its counts, which one task can sum.

    This empties `bundles`, so that Dask drops each as soon as it is sliced.
    """
    samples = _samples_of(bundles)
    slices = min(len(samples) // _SAMPLES_IN_A_RANGE + 1, _MOST_SLICES)
    ranges = list(pairwise([keys[0], *(samples[len(samples) * cut // slices] for cut in range(1, slices)), keys[1]]))
    by_range: list[list[Remote]] = [[] for _ in ranges]
    while bundles:  # all the slices of a bundle are made together, since its worker may have to read it from disk
        bundle = bundles.pop()
        futures = (
            client.map(worker.slice_of, ranges, counts=bundle.future, pure=False) if slices > 1 else [bundle.future]
        )
        for parts, future, between in zip(by_range, futures, ranges):
            parts.append(Remote(future, bundle.samples_between(*between)))
        del bundle, futures, future

    for between in ranges:
        groups = list(batched(by_range.pop(0), lambda part: len(part.samples), SAMPLES_IN_A_TASK))
        if len(groups) == 1:
            yield groups.pop()
        elif groups:
            sums = [Remote(submit_sum(client, group, order), _samples_of(group)) for group in groups]
            groups.clear()
            yield from final_groups(client, sums, order, between)


def submit_sum(client: Any, group: list[Remote], order: int, *cut: Any) -> Any:
    return client.submit(worker.sum_of, [each.future for each in group], order, *cut, pure=False)


def _samples_of(bundles: list[Remote]) -> list[Key]:
    return sorted(set(chain.from_iterable(each.samples for each in bundles)))
