"""What the commands print when they are done."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from exudask.cli.terminal import say

if TYPE_CHECKING:
    from exudask.api.export import Exported
    from exudask.api.ingest import Summary
    from exudask.api.status import Status
    from exudask.learning.truth_changes import TruthSummary

_UNFINISHED_LISTING = "The input is not all listed yet, so more photographs may be pending."


def _counts(**counts: int) -> str:
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n)


def photographs(count: int) -> str:
    return f"{count:,} photograph{'s' * (count != 1)}"


def print_names(title: str, names: Sequence[str], most: int = 20) -> None:
    if names:
        say(f"{title} ({len(names):,}):")
        for name in names[:most]:
            say(f"  {name}".replace("\n", "\\n"))
        if len(names) > most:
            say(f"  and {len(names) - most:,} more")


def print_summary(summary: Summary) -> None:
    done = _counts(
        ingested=summary.ingested,
        screened=summary.screened,
        failed=summary.failed,
        already_known=summary.known,
        refused_as_forgotten=summary.forgotten,
    )
    if done or not summary.truth:
        say(f"This call: {done or 'nothing'}.")
    if summary.passed_over:
        say(f"Passed over: {_counts(**summary.passed_over)}.")
    if summary.changed:
        say(f"Stored values that a table changed: {len(summary.changed):,}.")
    if summary.truth:
        _print_truth(summary.truth)
    print_counts(summary.status)


def _print_truth(truth: TruthSummary) -> None:
    say(f"Masks: {truth.masks:,}. Labels: {_counts(**truth.labels) or 0}.")
    if truth.grades:
        say(f"With graders' codes: {photographs(truth.grades)}.")
    print_names("Overruled", truth.overruled, most=len(truth.overruled))
    print_names("Rejected", truth.rejected, most=1000)
    print_names("Masks with no photograph", truth.unmatched_masks, most=1000)
    print_names("Rows with no photograph", truth.unmatched_labels)


def print_counts(status: Status) -> None:
    say(f"Store: {photographs(status.photographs)}" + (f", run {status.run}" if status.run else ""))
    for count, name in (
        (status.flagged, "exudates found"),
        (status.undecided, "outlined, not cleared")
        if status.undecided
        else (status.ok - status.flagged, "no exudates found"),
        (status.ungradable, "ungradable"),
        (status.failed, "failed"),
        (status.pending, "pending"),
    ):
        if status.run or name in ("failed", "pending"):
            say(f"  {count:>9,}  {name}")
    if status.referred:
        say(f"Referral is suggested for {photographs(status.referred)}.")
    if status.listing_unfinished:
        say(_UNFINISHED_LISTING)


def print_exported(exported: Exported, target: str = "the export") -> None:
    say(f"Wrote {target}: {photographs(exported.rows)}, {exported.judged:,} of them judged.")
    if exported.pending:
        say(f"{exported.pending:,} are still pending.")
    if exported.listing_unfinished:
        say(_UNFINISHED_LISTING)


def print_figures(validation: dict[str, float]) -> None:
    for name, value in validation.items():
        digits = 0 if value > 1 and value % 1 == 0 else 3
        say(f"  {name.replace('_', ' ').replace('auc', 'AUC')}: {value:.{digits}f}")
