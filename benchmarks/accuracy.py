"""Every method on photographs that no bundled model was fitted on, through `exudask.evaluate`."""

import sys

import exudask
from benchmarks.measuring import data_folder, print_table, scratch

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
    return ["-" if values[name] is None else f"{values[name]:.3f}" for name in names]


def precision_with_interval(pixels: dict) -> str:
    low, high = pixels["intervals"]["average_precision"]
    return f"{pixels['pooled']['average_precision']:.3f} [{low:.2f}, {high:.2f}]"


def main() -> None:
    data, methods = data_folder(), sys.argv[1:] or list(CLAIMS)
    with scratch() as folder:
        test = data / "idrid/segmentation/test"
        exudask.ingest(test / "images", folder / "idrid", masks=test / "exudates")
        runs = exudask.evaluate(folder / "idrid", method=methods).runs.values()
        pooled = ("dice", "auc", "sensitivity", "specificity", "ppv", "aupr_11", "aupr_33")
        print_table(
            [
                "IDRiD test",
                "AP",
                "Dice",
                "AUC",
                "sensitivity",
                "specificity",
                "PPV",
                "AUPR, 11",
                "AUPR, 33",
                "published, on other data or protocols",
            ],
            (
                [
                    run["method"],
                    precision_with_interval(run["pixels"]),
                    *cells(run["pixels"]["pooled"], *pooled),
                    CLAIMS[run["method"]],
                ]
                for run in runs
            ),
        )
        exudask.ingest(data / "hei-med/images", folder / "hei", labels=data / "hei-med/labels.csv")
        runs = exudask.evaluate(folder / "hei", method=methods, by="ethnicity").runs.values()
        parts = [(run["method"], run) for run in runs]
        parts += [
            (f"net, {value}", part)
            for run in runs
            if run["method"] == "net"
            for value, part in run["by"].items()
        ]
        print_table(
            [
                "HEI-MED",
                "judged",
                "with exudates",
                "ungradable",
                "photograph AUC",
                "sensitivity",
                "specificity",
            ],
            (
                [
                    name,
                    *(part["counts"][count] for count in ("judged", "with_exudates", "ungradable")),
                    *cells(part["photographs"], "auc", "sensitivity", "specificity"),
                ]
                for name, part in parts
                if part["photographs"]
            ),
        )


if __name__ == "__main__":
    main()
