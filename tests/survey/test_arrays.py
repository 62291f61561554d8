import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pavecam.survey.arrays import connected, overlapping_pairs, union

intervals = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 8)), max_size=15).map(
    lambda pairs: np.array(pairs, float).reshape(-1, 2).cumsum(axis=1)
)


@given(intervals)
def test_each_overlapping_pair_comes_once(table):
    found = [sorted(pair) for batch in overlapping_pairs(*table.T) for pair in zip(*batch, strict=True)]
    pairs = itertools.combinations(range(len(table)), 2)
    assert sorted(found) == [[a, b] for a, b in pairs if table[[a, b], 0].max() <= table[[a, b], 1].min()]


@given(intervals)
def test_a_union_covers_the_same_without_overlap(table):
    lows, highs = union(*table.T)
    assert sum(highs - lows) == len({metre for low, high in table.astype(int) for metre in range(low, high)})
    assert (lows[1:] > highs[:-1]).all()


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=12))
def test_groups_are_what_links_reach(links):
    first, second = np.array(links, np.int64).reshape(-1, 2).T
    linked = np.eye(12)
    linked[first, second] = linked[second, first] = 1
    groups = connected(12, first, second)
    assert ((groups[:, None] == groups) == (np.linalg.matrix_power(linked, 12) > 0)).all()
