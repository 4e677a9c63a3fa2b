"""Showing a long run's progress on standard error."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

_HEARTBEAT_SECONDS = 30


class Progress:
    """A bar on a terminal. Elsewhere a line per finished step, and a heartbeat while steps are long."""

    def __init__(self, total: int, quiet: bool = False, as_percent: bool = False) -> None:
        self._as_percent = as_percent
        self._total, self._done, self._start = total, 0, time.monotonic()
        self._active: dict[int, str] = {}
        self._ended = threading.Event()
        self._prints_lines = not quiet and not sys.stderr.isatty()
        self._bar = Bar(
            BarColumn(20),
            TaskProgressColumn() if as_percent else MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
            disable=quiet or self._prints_lines,
        )
        self._task = self._bar.add_task("", total=total)

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        if self._prints_lines:
            threading.Thread(target=self._heartbeat, daemon=True).start()
        try:
            with contextlib.nullcontext() if self._bar.disable else self._bar:
                yield
        finally:
            self._ended.set()

    def doing(self, text: str) -> None:
        """Replaces the calling thread's activity."""
        self._active[threading.get_ident()] = text
        self._bar.update(self._task, description=self._activities())

    def finished(self, text: str, steps: int = 1) -> None:
        self._active.pop(threading.get_ident(), None)
        self._done += steps
        self._bar.update(self._task, advance=steps, description=self._activities() or text)
        self._print(text)

    def _activities(self) -> str:
        return " | ".join(list(self._active.values()))

    def _print(self, text: str) -> None:
        if self._prints_lines:
            share = (
                f"{self._done / max(1, self._total):.0%}"
                if self._as_percent
                else f"{self._done}/{self._total}"
            )
            sys.stderr.write(f"[{share}, {time.monotonic() - self._start:.0f} s] {text}\n")

    def _heartbeat(self) -> None:
        while not self._ended.wait(_HEARTBEAT_SECONDS):
            self._print(f"still on {self._activities()}")
