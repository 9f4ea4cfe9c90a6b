"""What an audit counts: photographs, eyes or visits, each with the graders' answer and a run's."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.learning.counted import groups_of, once_each, seen_in_training
from exudask.metrics.audit import Truth
from exudask.study.catalogue import Catalogue
from exudask.study.filing import UNSIDED
from exudask.study.selection import as_text, column_named
from exudask.study.targets import TARGETS, answers_of, flags
from exudask.study.visits import Visits

LEVELS = ("photograph", "eye", "visit")
_RETINOPATHY = ("none, R0", "mild, R1", "moderate, R2", "severe, R2", "proliferative, R3")
_GRADES = (
    *(f"{grade}{macula}" for grade in _RETINOPATHY for macula in ("", ", with maculopathy")),
    *("no", "yes", "ungradable"),
)


@dataclass(frozen=True)
class Question:
    """Of each photograph, eye or visit: has it exudates, or maculopathy, or is it referable?"""

    level: str = LEVELS[0]
    target: str = TARGETS[0]

    def __post_init__(self) -> None:
        for option, known in (("level", LEVELS), ("target", TARGETS)):
            if (given := getattr(self, option)) not in known:
                raise UsageError(f"--{option} is one of {', '.join(known)}, not {given!r}.")


def truth_for(catalogue: Catalogue, target: str) -> Array:
    """The `Truth` of each row of the table."""
    label, grades = catalogue.table["label"], catalogue.grades
    ungradable = flags(label == "ungradable")
    if target == "exudates":
        yes, no = flags(label == "yes"), flags(label == "no")
    else:
        said = grades["maculopathy" if target == "maculopathy" else "referable"].to_numpy()
        yes, no = said == 1, said == 0
        if target == "maculopathy":  # It is a kind of retinopathy.
            no |= flags(grades["retinopathy"] == 0) & ~ungradable
    return np.select([yes, no, ungradable], [Truth.YES, Truth.NO, Truth.UNGRADABLE], Truth.UNGRADED)


def graded_targets(catalogue: Catalogue) -> Iterator[str]:
    """Those that some photograph has an answer to, the most usual first."""
    usual = ("exudates", "referral", "maculopathy")
    return (t for t in usual if np.isin(truth_for(catalogue, t), [Truth.YES, Truth.NO]).any())


def question_for(catalogue: Catalogue, level: str, target: str | None) -> Question:
    """Refuses one that the ground truth does not answer."""
    question = Question(level, target or next(graded_targets(catalogue), TARGETS[0]))
    if question.target in graded_targets(catalogue):
        return question
    if others := " or ".join(f"--target {each}" for each in graded_targets(catalogue)):
        raise UsageError(f"No photograph is graded for {question.target}: choose {others}.")
    raise UsageError("No photograph is labelled: use `exudask ingest` with --masks or --labels.")


def cases_of(
    catalogue: Catalogue,
    question: Question,
    trained_on: Collection[str] = (),
    chosen: pd.Index | None = None,
    by: Sequence[str] = (),
) -> pd.DataFrame:
    """A row for each case that graders saw and that has a `chosen` photograph.

    It has the columns that `metrics.audit` names, `left_out` where the model knows the patient,
    `pending`, and `by NAME` for each of `by`. The index names the same case in every run.
    """
    table, grades = catalogue.table, catalogue.grades
    truth = truth_for(catalogue, question.target)
    wanted = np.ones(len(table), bool) if chosen is None else table.index.isin(chosen)
    answers = answers_of(table, question.target)
    highest: Callable[[Array], Array]
    if question.level == "photograph":
        highest, group, index = np.asarray, groups_of(table), table.index
        has_answer = (truth == Truth.YES) | (truth == Truth.NO)
        rank = 8 * wanted + 4 * has_answer + 2 * flags(grades["masked"]) + (truth != Truth.UNGRADED)
        wanted = wanted & once_each(table, rank) & (truth != Truth.UNGRADED)
        if question.target == "exudates":  # A photograph answers for what it shows.
            answers = replace(answers, seen=flags(table["status"] == "ok"))

        def shared(column: pd.Series) -> pd.Series:
            return column
    else:
        visits, by_eye = Visits(table), question.level == "eye"

        def highest(values: Array) -> Array:
            of_eyes = visits.highest(values.astype(float))
            return of_eyes.ravel() if by_eye else np.fmax.reduce(of_eyes, 1)

        def shared(column: pd.Series) -> pd.Series:
            return visits.shared(column, by_eye=by_eye, otherwise="(mixed)")

        wanted = (highest(wanted) > 0) & (highest(truth != Truth.UNGRADED) > 0)
        truth = _of_eyes(visits, truth).ravel() if by_eye else _of_visits(_of_eyes(visits, truth))
        answers = visits.judge(answers)[not by_eye].flat()
        group, index = np.repeat(visits.patient, 3 if by_eye else 1), pd.RangeIndex(len(truth))
    grade = _grade(truth, *(highest(grades[n].to_numpy()) for n in ("retinopathy", "maculopathy")))
    if question.target == "exudates":
        grade = _grade(truth, np.full(len(truth), np.nan), np.zeros(len(truth)))
    columns = {
        "group": group,
        "truth": truth,
        "grade": pd.Categorical.from_codes(grade, _GRADES),
        "flagged": answers.positive,
        "judged": answers.judged,
        "clearable": answers.seen & ~answers.held,
        "score": answers.score,
        "left_out": highest(flags(seen_in_training(table, trained_on))) > 0,
        "pending": highest(flags(table["status"] == "pending")) > 0,
    }
    for name in by:
        values = shared(as_text(table[column_named(table, name)]))
        columns[f"by {name}"] = values.mask(values == "", "(empty)").array
    return pd.DataFrame(columns, index)[wanted]


def _of_eyes(visits: Visits, truth: Array) -> Array:
    """One view that graders could read answers for its eye. An absent eye is -1."""
    order = (Truth.YES, Truth.NO, Truth.UNGRADABLE, Truth.UNGRADED)
    return np.select([visits.any(truth == each) for each in order], order, -1)


def _of_visits(eyes: Array) -> Array:
    """The worst of the eyes that were photographed, so a visit graded in part is `UNGRADED`."""
    both_clear = (eyes[:, :UNSIDED] == Truth.NO).all(1)
    return np.where(both_clear & (eyes[:, UNSIDED] != Truth.YES), Truth.NO, eyes.max(1))


def _grade(truth: Array, retinopathy: Array, maculopathy: Array) -> Array:
    """Positions in `_GRADES`."""
    coded = np.nan_to_num(2 * retinopathy + (maculopathy == 1))
    plain = np.where(truth == Truth.YES, _GRADES.index("yes"), _GRADES.index("no"))
    graded = np.where(np.isnan(retinopathy), plain, coded)
    return np.where(truth == Truth.UNGRADABLE, _GRADES.index("ungradable"), graded).astype(int)
