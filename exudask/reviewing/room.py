"""The reading room's answers: lists, visits, pictures and marks, for one reader."""

import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.rendering.listing import NUMBERS, Listing
from exudask.reviewing.accuracy import accuracy_of
from exudask.reviewing.contents import Contents
from exudask.reviewing.pictures import DRAWING, ENDINGS, files_of
from exudask.store import sections
from exudask.store.log import read_state, record_numbers
from exudask.store.marks import WITHDRAWN, History, Mark, Marks
from exudask.study.readings import standing

FOLDER = "files"
_PAGE = 250
_A_DAY = 86_400_000


class Query(msgspec.Struct, frozen=True):
    """One list. It stays as it was when it was `opened`, so that marking moves no row in it.

    The place of the photograph `eye` is wanted. With `keep`, its mark does not hide it.
    """

    show: str = "judged"
    marked: Literal["all", "unmarked", "marked", "against", "disputed"] = "all"
    search: Annotated[str, msgspec.Meta(max_length=500)] = ""
    sort: str = "order"
    opened: str = ""
    eye: str = ""
    keep: bool = False


class Gone(LookupError):
    """There is no such photograph, or none that may be shown."""


class Room:
    """A store's rows as they stood at one moment, and its marks as they stand now."""

    def __init__(self, contents: Contents, marks: Marks, reader: str, blind: bool) -> None:
        self.contents, self._marks, self._reader, self._blind = contents, marks, reader, blind
        rows, withheld = contents.rows, contents.withheld(handed_on=False)
        stored = np.asarray((rows["status"] != "failed") & (rows["photo_id"] != ""))
        self.listing = Listing(rows, contents.given, stored & ~withheld, withheld)
        self.listing.prepare_search(blind=blind)
        self.version = contents.study.store.state.number
        self.pages = contents.pages(self.listing, folder=FOLDER, reader=reader, blind=blind)
        self._lock = threading.Lock()
        self._list = lru_cache(32)(self._make_list)
        self._picture = lru_cache(128)(self._draw)

    def rows(self, query: Query, start: int) -> str:
        """A page of a list, as JSON."""
        positions, place = self._list(query)
        history = self._marks.history()
        return self._as_json(
            positions[start : start + _PAGE],
            history,
            total=len(positions),
            place=place,
            version=self.version,
            to_decide=len(self._disputed(history)),
        )

    def visits(self, photo_id: str) -> str:
        """Every row of this photograph's patient, as JSON."""
        positions = self.listing.of_same_patient(self._position(photo_id))
        return self._as_json(positions, self._marks.history())

    def accuracy(self) -> str:
        if self._blind:
            raise Gone
        return self.pages.accuracy(accuracy_of(self.contents, self._marks.history()))

    def picture(self, name: str) -> bytes:
        photo_id, dot, ending = name.partition(".")
        is_drawing = dot + ending == DRAWING
        bare = is_drawing and self._blind and not self._own(self._marks.history(), photo_id)
        return self._picture(photo_id, dot + ending, bare)

    def mark(self, sent: Mark) -> str:
        """Save a mark durably, once however often it is sent. Gives its row, as JSON."""
        position = self._position(sent.photo_id)
        if sent.exudates != WITHDRAWN and not self.listing.pictured[position]:
            raise UsageError("A photograph that has no picture cannot be marked.")
        if not 0 < sent.at < 1000 * time.time() + _A_DAY:
            raise UsageError("The browser's clock is wrong, so the mark would outlast later ones.")
        earlier = self._marks.history().get(sent.photo_id, ())
        times = [mark.at for mark in earlier if mark.reader == self._reader]
        if sent.at not in times:
            # Whoever has marked a photograph before has seen its result.
            blind = self._blind and sent.blind and not times
            self._marks.add([msgspec.structs.replace(sent, reader=self._reader, blind=blind)])
        return self._as_json(np.array([position]), self._marks.history())

    def _make_list(self, query: Query) -> tuple[Array, int]:
        sorts = ("order", "who", *NUMBERS)
        if query.show not in self.listing.kinds or query.sort.removeprefix("-") not in sorts:
            raise UsageError("There is no such list.")
        show, sort = query.show, query.sort
        if self._blind:  # Neither which rows are listed nor their order may tell a result.
            show, sort = "all", "-who" if sort == "-who" else "who"
        found = self.listing.find(show, query.search, sort, blind=self._blind)
        kept = self._with_marks(query.marked)[found]
        [places] = np.isin(found, self.contents.positions_of([query.eye])).nonzero()
        kept[places] |= query.keep
        return found[kept], int(kept[: places[0]].sum()) if len(places) else -1

    def _with_marks(self, marked: str) -> Array:
        chosen = np.full(len(self.listing.rows), marked in ("all", "unmarked"))
        history = {} if marked == "all" else self._marks.history()
        if marked == "disputed":
            chosen[self._disputed(history)] = True
            return chosen
        positions = self.contents.positions_of(history)
        for position, name in zip(positions, self._ids(positions), strict=True):
            if own := self._own(history, name):
                against = own != self.listing.verdicts[position]
                chosen[position] = marked == "marked" or (marked == "against" and against)
        return chosen

    def _disputed(self, history: History) -> list[int]:
        positions = [at for at, each in self.contents.readings(history).items() if each.disputed]
        pairs = zip(positions, self._ids(positions), strict=True)
        return [at for at, name in pairs if not self._blind or self._own(history, name)]

    def _own(self, history: History, photo_id: str) -> str:
        marks = standing(history.get(photo_id, ()))
        return next((mark.exudates for mark in marks if mark.reader == self._reader), "")

    def _as_json(self, positions: Array, history: History, **more: int) -> str:
        hidden = None
        if self._blind:
            ids = self._ids(positions)
            history = {name: history[name] for name in ids if self._own(history, name)}
            unmarked = np.array([name not in history for name in ids], bool)
            hidden = unmarked & ~self.listing.kinds["failed"][positions]
        return self.contents.as_json(self.listing.block(positions, hidden), history, **more)

    def _draw(self, photo_id: str, ending: str, bare: bool) -> bytes:
        study, position = self.contents.study, self._position(photo_id)
        if ending not in ENDINGS or not self.listing.pictured[position]:
            raise Gone
        with self._lock:  # The first call reads every id, which no other thread need repeat.
            item = study.pictures(self.listing.rows.iloc[[position]]).item(0, with_truth=True)
        if item is None:
            raise Gone
        types = study.run.lesion_types if study.run else ()
        return files_of(study.store, item, types, [ending], bare=bare)[photo_id + ending]

    def _ids(self, positions: Array | list[int]) -> list[str]:
        return list(self.listing.rows["photo_id"].iloc[positions].tolist())

    def _position(self, photo_id: str) -> int:
        for position in self.contents.positions_of([photo_id]):
            return int(position)
        raise Gone


class Rooms:
    """The newest room. Reading a large store takes long, so it is read again only with cause."""

    def __init__(self, read: Callable[[], Room]) -> None:
        self._read, self._room, self._lock = read, read(), threading.Lock()
        self._state = self._room.contents.study.store.state

    def now(self, *, newest: bool = False) -> Room:
        """`newest` asks for all that jobs have added. What was forgotten goes in any case."""
        with self._lock:
            then = self._room.contents.study.store
            if max(record_numbers(then.backend), default=0) != self._state.number:
                self._state = read_state(then.backend)
            state = self._state
            now, before = ({*s.in_section(sections.FORGOTTEN)} for s in (state, then.state))
            if now != before or (newest and state.number != then.state.number):
                self._room = self._read()
                self._state = self._room.contents.study.store.state
            return self._room
