import pytest

from prebiopsy import InputError
from prebiopsy.web.uploads import RecentItems


def test_exactly_the_newest_items_are_kept():
    store = RecentItems(3)
    keys = [store.put(letter) for letter in "abcd"]
    assert [store[key] for key in keys[1:]] == store.values() == ["b", "c", "d"]
    with pytest.raises(InputError, match="no longer holds"):
        store[keys[0]]
