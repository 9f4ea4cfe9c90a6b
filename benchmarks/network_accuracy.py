"""The default detector on every set that it was not fitted on, through `screen`, with intervals."""

import sys

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import exudask
from benchmarks.measuring import data_folder, print_table, scratch
from exudask.lesion_types import LESION_TYPES
from exudask.rendering.pictures import encode
from recipes.idrid import graded, outlined


def screened(files, store, truth: pd.DataFrame, model) -> pd.DataFrame:
    """The table's rows beside `truth`, whose index is the file's name."""
    exudask.screen(files, store, model=model)
    table = exudask.open(store).table
    table.index = table["source"].str.rpartition("/")[2]
    return truth.join(table.drop(columns=truth.columns, errors="ignore"), how="inner")


def share(hits: pd.Series) -> str:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{hits.mean():.3f} [{low:.2f}, {high:.2f}]"


def auc(rows: pd.DataFrame, truth: str, score: str) -> str:
    """With a bootstrap over patients."""
    patients, names = pd.factorize(rows["group"])
    draws = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), 500)
    positive, scores = rows[truth].astype(bool), rows[score].astype(float)
    trials = [roc_auc_score(positive, scores, sample_weight=draw[patients]) for draw in draws]
    low, high = np.percentile(trials, [2.5, 97.5])
    return f"{roc_auc_score(positive, scores):.3f} [{low:.3f}, {high:.3f}]"


def figures(name: str, rows: pd.DataFrame, truth: str, score: str, decision: str) -> list[str]:
    rows = rows.dropna(subset=truth)
    judged = rows.dropna(subset=decision)
    positive, flagged = judged[truth].astype(bool), judged[decision].astype(bool)
    counts = f"{positive.sum()} + {(~positive).sum()} of {len(rows)}"
    return [
        name,
        counts,
        auc(judged, truth, score),
        *map(share, (flagged[positive], flagged[~positive])),
    ]


def photograph_sets(folder, model) -> dict[str, pd.DataFrame]:
    data = data_folder()
    rahim = pd.read_csv(data / "rahim/grades.csv", index_col="image")
    macula, grade = rahim["maculopathy"] == "yes", rahim["retinopathy_grade"]
    truth = {"group": rahim["patient"], "has": macula.where(macula | (grade == 0))}
    truth["refer"] = macula | (grade >= 2)
    sets = {"Rahim": screened(data / "rahim/images", folder / "r", pd.DataFrame(truth), model)}
    hei = pd.read_csv(data / "hei-med/labels.csv", index_col="image")
    hei = hei.assign(group=hei.index, has=hei["has_exudates"] == 1)
    sets["HEI-MED"] = screened(data / "hei-med/images", folder / "h", hei, model)
    photos = graded(data, holdout=True)
    truth = {
        p.path.name: (p.number, p.grade > 0, p.retinopathy >= 2 or p.grade == 2, p.grade)
        for p in photos
    }
    holdout = pd.DataFrame.from_dict(truth, "index", columns=["group", "has", "refer", "grade"])
    sets["IDRiD holdout"] = screened([p.path for p in photos], folder / "i", holdout, model)
    return sets


def pixel_rows(folder, model) -> list[list[str]]:
    photos = outlined(data_folder(), "test")
    for name in LESION_TYPES:  # IDRiD has no file for an empty mask, and those eyes count too.
        (folder / "masks" / name).mkdir(parents=True)
        for photo in photos:
            mask = encode(photo.mask(name) * np.uint8(255), ".png")
            (folder / "masks" / name / f"{photo.path.stem}.png").write_bytes(mask)
    exudask.ingest([photo.path for photo in photos], folder / "t", masks=folder / "masks")
    rows = []
    for name in LESION_TYPES:
        [run] = exudask.evaluate(folder / "t", model=model, lesion_type=name).runs.values()
        pixels = run["pixels"]
        low, high = pixels["intervals"]["average_precision"]
        precision, dice = (pixels["pooled"][each] for each in ("average_precision", "dice"))
        cells = f"{precision:.3f} [{low:.2f}, {high:.2f}]", f"{dice:.3f}"
        rows.append([name, pixels["photographs"], *cells])
    return rows


def main() -> None:
    model = sys.argv[1] if sys.argv[1:] else None
    header = ["judged, with + without", "AUC", "flagged, of those with", "of those without"]
    with scratch() as folder:
        sets = photograph_sets(folder, model)
        rows = [
            figures(name, rows, "has", "score", "exudates_found") for name, rows in sets.items()
        ]
        rows += [
            figures(f"HEI-MED, {name}", rows, "has", "score", "exudates_found")
            for name, rows in sets["HEI-MED"].groupby("ethnicity")
            if rows["has"].sum() >= 10
        ]
        print_table(["exudates", *header], rows)
        rows = [
            figures(name, rows, "refer", "referral_score", "referral_suggested")
            for name, rows in sets.items()
            if "refer" in rows
        ]
        print_table(["referral", *header], rows)
        print_table(
            ["set", "photographs", "ungradable"],
            ([name, len(rows), (rows["status"] != "ok").sum()] for name, rows in sets.items()),
        )
        holdout = sets["IDRiD holdout"]
        given = holdout["dme_grade"].fillna(-1)
        print(f"\n`dme_grade` is right in {share(given == holdout['grade'])}; -1 is empty:")
        print(pd.crosstab(holdout["grade"], given))
        print_table(["IDRiD test", "photographs", "AP", "Dice"], pixel_rows(folder, model))


if __name__ == "__main__":
    main()
