"""The scale that a column of ratings is on. Its range alone would make four stars negative."""

import pandas as pd

_USUAL = ((0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100))
# Others count only if whole ratings reach both ends. From 1 to 4 or less could be unhappy stars.
_FROM_END_TO_END = {(0, top) for top in (*range(2, 10), 20)} | {(1, top) for top in range(6, 10)}
_NEAR_THE_TOP = 0.8  # of the way along a scale
_LOPSIDED = 3


def scale_of(ratings: pd.Series) -> tuple[float, float] | None:
    """Its two ends, with neutral midway between them. None if the ratings do not show it."""
    low, high = ratings.min(), ratings.max()
    if low == high:
        return None
    if low < 0 < high:
        near, far = sorted((-low, high))
        # A lone -1 or -99 beside stars is a code for "not rated".
        is_code = ratings[ratings < 0].nunique() == 1 and far > _LOPSIDED * near
        return None if is_code else (-far, far)
    if (low, high) in _FROM_END_TO_END and (ratings % 1 == 0).all():
        return low, high
    for bottom, top in _USUAL:
        if bottom <= low and high <= top:
            return (bottom, top) if high - bottom >= _NEAR_THE_TOP * (top - bottom) else None
    return None
