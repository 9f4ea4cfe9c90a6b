"""What the commands print when they are done."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from exudask.cli.terminal import say

if TYPE_CHECKING:
    from exudask.jobs.evaluate import Evaluation
    from exudask.jobs.export import Exported
    from exudask.jobs.forget import Removal
    from exudask.jobs.ingest import Summary
    from exudask.jobs.status import Status
    from exudask.jobs.truth import TruthSummary
    from exudask.models.model import Model

_UNFINISHED_LISTING = "The input is not all listed yet, so more photographs may be pending."


def _counts(**counts: int) -> str:
    return (
        ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n) or "nothing"
    )


def photographs(count: int) -> str:
    return f"{count:,} photograph{'s' * (count != 1)}"


def _names(title: str, names: Sequence[str], most: int = 20) -> None:
    if names:
        say(f"{title} ({len(names):,}):")
        for name in names[:most]:
            say(f"  {name}".replace("\n", "\\n"))
        if len(names) > most:
            say(f"  and {len(names) - most:,} more")


def print_summary(summary: "Summary") -> None:
    done = _counts(
        ingested=summary.ingested,
        screened=summary.screened,
        failed=summary.failed,
        already_known=summary.known,
        refused_as_forgotten=summary.forgotten,
    )
    say(f"This call: {done}.")
    if summary.passed_over:
        say(f"Passed over: {_counts(**summary.passed_over)}.")
    if summary.truth:
        _print_truth(summary.truth)
    print_counts(summary.status)


def _print_truth(truth: "TruthSummary") -> None:
    say(f"Masks: {truth.masks:,}. Labels: {_counts(**truth.labels) if truth.labels else 0}.")
    _names("Rejected", truth.rejected, most=1000)
    _names("Masks with no photograph", truth.unmatched_masks, most=1000)
    _names("Rows with no photograph", truth.unmatched_labels)


def print_counts(status: "Status") -> None:
    say(f"Store: {photographs(status.photographs)}" + (f", run {status.run}" if status.run else ""))
    for count, name in (
        (status.flagged, "exudates found"),
        (status.ok - status.flagged, "no exudates found"),
        (status.ungradable, "ungradable"),
        (status.failed, "failed"),
        (status.pending, "pending"),
    ):
        if status.run or name in ("failed", "pending"):
            say(f"  {count:>9,}  {name}")
    if status.listing_unfinished:
        say(_UNFINISHED_LISTING)


def print_status(status: "Status") -> None:
    print_counts(status)
    if status.labelled:
        say(f"Ground truth: {status.labelled:,} labelled, {status.outlined:,} of them with masks.")
    for run in status.runs:
        settings = "".join(f", {name}={value}" for name, value in run.settings.items())
        current = " (current)" if run.name == status.current_run else ""
        say(
            f"Run {run.name}{current}: begun {run.created_at[:10]}, exudask {run.version}{settings}"
        )
    if status.damaged:
        _names("Damaged", status.damaged)
        say("The next `exudask screen` mends what can be read or computed again.")
    elif status.damaged is not None:
        say("Verified: no chunk is missing or damaged.")


def print_exported(exported: "Exported", target: str = "the export") -> None:
    say(f"Wrote {target}: {photographs(exported.rows)}, {exported.judged:,} of them judged.")
    if exported.pending:
        say(f"{exported.pending:,} are still pending.")
    if exported.listing_unfinished:
        say(_UNFINISHED_LISTING)


def _figures(validation: dict[str, float]) -> None:
    for name, value in validation.items():
        digits = 0 if value > 1 and value % 1 == 0 else 3
        say(f"  {name.replace('_', ' ').replace('auc', 'AUC')}: {value:.{digits}f}")


def print_model(model: "Model", path: str) -> None:
    if model.summary:
        say(model.summary)
    say("On photographs held out from the fit (the thresholds were chosen on them):")
    _figures(dict(model.validation))
    say(f"Exudates are found from a score of {model.calibration.threshold:.3f}.")
    for value, calibration in model.calibrations.items():
        say(f"  {model.calibrated_by} = {value}: from {calibration.threshold:.3f}")
    say(f"Wrote the {model.method} model {path}.")


def print_evaluation(evaluation: "Evaluation") -> None:
    from exudask.report.comparison import PIXELS_COUNTED

    table = evaluation.table
    lines = [["", *table.columns]]
    for section, rows in table.groupby(level=0, sort=False):
        lines.append([section])
        lines += [[f"  {name}", *cells] for (_, name), cells in rows.iterrows()]
    widths = [max(len(line[i]) for line in lines if len(line) > 1) for i in range(len(lines[0]))]
    for line in lines:
        say(
            "   ".join(
                cell.ljust(width) for cell, width in zip(line, widths, strict=False)
            ).rstrip()
        )
    say(f"\n{PIXELS_COUNTED}")
    for run, measures in evaluation.runs.items():
        if left_out := measures["counts"]["left_out"]:
            say(
                f"{run}: left out {photographs(left_out)} that its model was trained on, "
                "or of the same patients."
            )
        if left_out and not measures["counts"]["judged"]:
            say(
                "That leaves none: label others, or train with --holdout. "
                "Its training measured, by cross-validation:"
            )
            _figures(measures["validation"])


def print_removal(removal: "Removal") -> None:
    _names(
        "To be removed, with their labels and their results in every run", removal.sources, most=200
    )
    say(f"This cannot reach: {'; '.join(removal.out_of_reach)}.")
    _names("Runs whose model was fitted on some of them", removal.fitted_runs)
