"""Work that jobs running side by side should do once between them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Item = TypeVar("Item")


class Memo:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Item]) -> Item:
        with self._lock:
            if key not in self._known:
                self._known[key] = compute()
            return cast(Item, self._known[key])
