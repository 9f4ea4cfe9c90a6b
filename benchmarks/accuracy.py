"""Every method on photographs that no bundled model was fitted on, through `exudask.evaluate`."""

import sys
from pathlib import Path

import pandas as pd

import exudask
from benchmarks.measuring import data_folder, print_table, scratch
from exudask.methods.registry import DEFAULT_METHOD

CLAIMS = {
    "net": "challenge's best AUPR 0.885; RTNet 0.90",
    "fcm": "sensitivity 0.873, specificity 0.992, PPV 0.428",
    "fsvm": "pixel AUC 0.961",
    "svm": "pixel AUC 0.943",
    "logistic": "",
    "nearest": "sensitivity 0.904, specificity 0.966, PPV 0.286",
    "multimodel": "photograph sensitivity 0.957, specificity 0.976",
}


def cells(values: dict, *names: str) -> list[str]:
    return ["-" if values.get(name) is None else f"{values[name]:.3f}" for name in names]


def precision_with_interval(pixels: dict) -> str:
    low, high = pixels["intervals"]["average_precision"]
    return f"{pixels['pooled']['average_precision']:.3f} [{low:.2f}, {high:.2f}]"


def pixel_rows(folder: Path, methods: list[str]) -> list[list[str]]:
    test = data_folder() / "idrid/segmentation/test"
    exudask.ingest(test / "images", folder / "idrid", masks=test / "exudates")
    return [
        [
            run["method"],
            precision_with_interval(run["pixels"]),
            *cells(run["pixels"]["pooled"], "dice", "auc", "sensitivity", "ppv", "aupr_11"),
            CLAIMS[run["method"]],
        ]
        for run in exudask.evaluate(folder / "idrid", method=methods).runs.values()
    ]


def camera_stores(folder: Path) -> list[Path]:
    """HEI-MED, and those of Rahim's eyes that have maculopathy or else no retinopathy."""
    hei, rahim = data_folder() / "hei-med", data_folder() / "rahim"
    exudask.ingest(hei / "images", folder / "hei", labels=hei / "labels.csv")
    eyes = pd.read_csv(rahim / "grades.csv", index_col="image")
    label = eyes["maculopathy"] == "yes"
    label = label[label | (eyes["retinopathy_grade"] == 0)].rename("has_exudates")
    label.astype(int).to_csv(folder / "rahim.csv")
    files = [rahim / "images" / name for name in label.index]
    exudask.ingest(files, folder / "rahim", labels=folder / "rahim.csv")
    return [folder / "hei", folder / "rahim"]


def photograph_cells(store: Path, method: str) -> list[str]:
    [run] = exudask.evaluate(store, method=method).runs.values()
    return cells(run["photographs"] or {}, "auc", "sensitivity", "specificity")


def main() -> None:
    methods = sys.argv[1:] or list(CLAIMS)
    with scratch() as folder:
        measures = ["AP", "Dice", "AUC", "sensitivity", "PPV", "AUPR, 11"]
        published = "published, on other data or protocols"
        print_table(["IDRiD test", *measures, published], pixel_rows(folder, methods))
        stores, measures = camera_stores(folder), ["AUC", "sensitivity", "specificity"]
        print_table(
            ["photographs", *(f"{name} {m}" for name in ("HEI-MED", "Rahim") for m in measures)],
            (
                [method, *(cell for store in stores for cell in photograph_cells(store, method))]
                for method in methods
                if method != DEFAULT_METHOD  # `network_accuracy` has it, with intervals.
            ),
        )


if __name__ == "__main__":
    main()
