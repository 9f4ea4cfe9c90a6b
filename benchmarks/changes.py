"""`export --changes`, on second visits that are made from real photographs.

Each eye is photographed three times: twice as it is, and once with grafted exudates.
"""

import argparse
import time
from collections import Counter

import cv2
import numpy as np

import exudask
from benchmarks.measuring import data_folder, print_table, scratch
from benchmarks.revisits import SIDE, cuttings, grafted, revisit
from exudask.exporting.changes import view_of
from exudask.rendering.pictures import encode
from exudask.retina.alignment import NotAligned, align
from exudask.retina.changes import compare
from exudask.retina.frame import frame_file
from exudask.store.runs import stored_model
from recipes.idrid import outlined

GRAFTS, NEAR = 6, 16


def photograph(files, donors, folder):
    """Write the pictures. Gives a thinned map of each one's sources, and each eye's grafts."""
    rng, sources, grafts = np.random.default_rng(0), {}, []
    stock = [cutting for donor in donors for cutting in cuttings(donor)]
    for eye, file in enumerate(files):
        frame, _ = frame_file(file.read_bytes(), SIDE)
        worse, places = grafted(frame, stock, GRAFTS, rng)
        grafts.append(places)
        for name, retina in (("first", frame), ("same", frame), ("worse", worse)):
            picture, origins = revisit(retina, rng)
            sources[f"{eye}-{name}.jpg"] = origins[::4, ::4].copy()
            (folder / f"{eye}-{name}.jpg").write_bytes(encode(picture, ".jpg"))
    return sources, grafts


class Visit:
    def __init__(self, study, item, sources):
        self.view, self.transform = view_of(study.store, item, "exudates")
        self.sources = sources

    def on_retina(self, points):
        """Where (n, 2) points of the frame lie in the real photograph's frame."""
        if not len(points):
            return np.zeros((0, 2))
        at = np.dstack(self.transform.point_to_original(*np.transpose(points))) / 4
        return cv2.remap(self.sources, at.astype(np.float32), None, cv2.INTER_LINEAR)[0]

    def lesions(self):
        mask = self.view.levels >= (self.view.level or np.inf)
        return self.on_retina(cv2.connectedComponentsWithStats(mask.view(np.uint8))[3][1:])


def misses(earlier, later):
    """The alignment's error at points all over what both show, in pixels."""
    alignment = align(earlier.view.frame, later.view.frame)
    y, x = (each[::499] for each in np.nonzero(alignment.shared))
    truth = later.on_retina(np.column_stack([x, y]))
    return np.linalg.norm(earlier.on_retina(alignment.sources[y, x]) - truth, axis=1)


def near(points, others):
    return (np.linalg.norm(points[:, None] - others, axis=2) < NEAR).any(1)


def is_refused(one, other):
    try:
        align(one, other)
    except NotAligned:
        return True
    return False


def measure(store, sources, grafts):
    study, counts, errors, seconds = exudask.open(store), Counter(), [], []
    threshold = stored_model(study.store, study.run).threshold_of("exudates")
    items = {item.source.rpartition("/")[2]: item for item in study.catalogue.items(study.judged)}
    neighbour = None
    for eye, places in enumerate(grafts):
        names = [f"{eye}-{name}.jpg" for name in ("first", "same", "worse")]
        if not all(name in items for name in names):
            continue
        first, same, worse = (Visit(study, items[name], sources[name]) for name in names)
        counts["eyes"] += 1
        for frame in () if neighbour is None else (neighbour, neighbour[:, ::-1].copy()):
            counts.update(wrong=1, refused=is_refused(frame, first.view.frame))
        neighbour = same.view.frame
        for kind, earlier, later in (
            ("", first, same),
            ("new", first, worse),
            ("gone", worse, same),
        ):
            start = time.process_time()
            try:
                changes = compare(earlier.view, later.view, threshold)
            except NotAligned:
                continue
            seconds.append(time.process_time() - start)
            counts["aligned"] += 1
            if kind:
                found = near(places, later.on_retina(getattr(changes, kind)))
                counts.update({kind: found.sum(), f"{kind} of": len(places)})
                counts[f"{kind} outlined"] += near(places, worse.lesions()).sum()
            else:
                errors.append(misses(earlier, later))
                false = len(changes.new) + len(changes.gone)
                counts.update(false=false, quiet=not false, kept=changes.kept)
                counts.update(unsure=changes.unsure, overlap=changes.overlap)
    each, c = np.concatenate(errors), counts
    return [
        ("eyes with all three pictures judged", f"{c['eyes']} of {len(grafts)}"),
        ("pairs of one eye aligned", f"{c['aligned']} of {3 * c['eyes']}"),
        (
            "error in pixels: median, 99th centile",
            f"{np.median(each):.2f}, {np.quantile(each, 0.99):.2f}",
        ),
        ("mean overlap", f"{c['overlap'] / len(errors):.0%}"),
        ("pairs of different eyes refused", f"{c['refused']} of {c['wrong']}"),
        *(
            (
                f"grafts counted as {kind}",
                f"{c[kind]} of {c[f'{kind} of']}, {c[f'{kind} outlined']} outlined",
            )
            for kind in ("new", "gone")
        ),
        ("unchanged eyes with nothing new or gone", f"{c['quiet']} of {len(errors)}"),
        ("their lesions: new or gone, unsure, kept", f"{c['false']}, {c['unsure']}, {c['kept']}"),
        ("CPU seconds to compare a pair", f"{np.mean(seconds):.2f}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eyes", type=int, default=8, help="from each of the three cameras")
    parser.add_argument("--model")
    options, data = parser.parse_args(), data_folder()
    cv2.setNumThreads(1)
    tests = outlined(data, "test")
    # Rahim's files go left, right, left: half of its wrong pairs are one patient's two eyes.
    folders = ("idrid/segmentation/test/images", "hei-med/images", "rahim/images")
    files = [file for name in folders for file in sorted((data / name).iterdir())[: options.eyes]]
    with scratch() as folder:
        (photos := folder / "photos").mkdir()
        sources, grafts = photograph(files, tests[-8:], photos)
        exudask.screen(
            photos, folder / "store", model=options.model, scheduler="threads", workers=1
        )
        print_table(["measure", "result"], measure(folder / "store", sources, grafts))


if __name__ == "__main__":
    main()
