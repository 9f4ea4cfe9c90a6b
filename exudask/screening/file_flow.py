"""The way of a job's files: listed, looked up, handed to workers, and recorded."""

from collections import Counter

from exudask.errors import ExudaskError
from exudask.inputs.locations import why_unreadable
from exudask.inputs.object_store import Archived
from exudask.inputs.zarr_pixels import UNWRITTEN, try_reading
from exudask.screening.batch_work import Outcome, Reading
from exudask.screening.identity import has_failed
from exudask.screening.inputs import Inputs, is_mounted
from exudask.screening.intake import Intake
from exudask.screening.listing import Listing
from exudask.screening.recording import Recorder
from exudask.screening.triage import Arrival, Triage
from exudask.store.batch import Row
from exudask.store.writer import Writer


class FileFlow:
    """`in_process` says that the workers see just what the coordinator sees."""

    def __init__(
        self,
        writer: Writer,
        triage: Triage,
        inputs: Inputs | None,
        counts: Counter[str],
        *,
        in_process: bool,
    ) -> None:
        self.listing = Listing(writer, triage, inputs)
        self.recorder = Recorder(writer, triage, counts)
        self._triage, self._intake, self._in_process = triage, Intake(triage), in_process
        self._in_flight: dict[int, Arrival] = {}
        self._inputs = inputs

    def __len__(self) -> int:
        """How many files wait to be handed out."""
        return len(self._intake)

    def advance(self) -> None:
        for files in self.listing.advance():
            self._intake.extend(files)

    def take(self, most: int) -> list[Row]:
        """The next rows for a `BatchWork`. There are none while all must wait their turn."""
        if known := self._intake.look_ahead():
            self.recorder.commit(((each, _recognised(each)) for each in known), [])
            self._intake.release(known)
        arrivals = self._intake.take(most)
        self._in_flight |= {arrival.file["key"]: arrival for arrival in arrivals}
        return [self._for_worker(arrival) for arrival in arrivals]

    def finish(self, files: list[Row], outcome: Outcome) -> None:
        arrivals, watch = [self._in_flight.pop(file["key"]) for file in files], self.listing.watch
        settled = []
        for arrival, reading in zip(arrivals, outcome.readings, strict=True):
            file = arrival.file
            if reading.result == "unreachable" and (reason := self._why_unreachable(file)):
                reading = Reading("failed", reason=reason)
            growing = reading.result == "failed" and watch and watch.may_be_growing(file)
            if watch and (growing or reading.result == "unreachable"):
                watch.try_again(file)
            elif reading.result != "unwritten":
                settled.append((arrival, reading))
            elif self._inputs:
                self._inputs.passed_over[UNWRITTEN] += 1
        self.recorder.commit(settled, outcome.written)
        self._intake.release(arrivals)

    def _for_worker(self, arrival: Arrival) -> Row:
        file, hints = arrival.file, dict[str, object]()
        stored = [photo for photo in (*arrival.here, *arrival.namesakes) if not has_failed(photo)]
        if stored:
            hints["candidates"] = stored
        if here := [photo for photo in arrival.here if photo["length"]]:
            hints["last_here"] = here[-1]
        if not arrival.here and self._triage.forgotten.awaits(file):
            hints["awaited"] = True
        return file | hints if hints else file

    def _why_unreachable(self, file: Row) -> str | None:
        """The file's own fault, or None if a watched file was just renamed. Else stop the job."""
        watching = self.listing.watch is not None
        try:
            try_reading(file["uri"])
        except Archived as error:
            return why_unreadable(error)
        except PermissionError:
            return "permission to read the file is denied"
        except FileNotFoundError, IsADirectoryError, NotADirectoryError:
            if watching:
                return None
            if is_mounted(file["root"]):
                return "the file was listed, and is no longer there"
            raise ExudaskError("An input folder has vanished: is it still mounted?") from None
        if watching and self._in_process:
            return None
        raise ExudaskError(
            "A worker cannot read files that this machine can: "
            "give the workers the same mounts and credentials."
        )


def _recognised(arrival: Arrival) -> Reading:
    assert arrival.known
    return Reading("recognised", photo_id=arrival.known["photo_id"])
