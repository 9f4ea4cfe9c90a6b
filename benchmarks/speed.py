"""The CPU that `screen` takes a photograph, from files to committed results, beside its rivals."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.measuring import (
    command,
    copies,
    cpu_each,
    data_folder,
    print_table,
    scratch,
    size_of,
)
from benchmarks.plain_fcm import plain_fcm
from exudask.methods.registry import method_names


def peer_seconds() -> float:
    """One forward pass of fundus-lesions-toolkit's architecture, with random weights."""
    import segmentation_models_pytorch as smp
    import torch

    torch.set_num_threads(1)
    network = smp.Unet("se_resnext50_32x4d", encoder_weights=None, classes=5).eval()
    with torch.inference_mode():
        return cpu_each(network, [torch.rand(1, 3, 1024, 1024)] * 3)


def main() -> None:
    cv2.setNumThreads(1)
    everything = sorted((data_folder() / "idrid/grading/images").iterdir())
    decoding = cpu_each(lambda file: np.asarray(Image.open(file)), everything[:30])
    peer, plain = peer_seconds(), cpu_each(plain_fcm, everything[:2])
    rivals = {
        "Pillow: decode the JPEG to an array": decoding,
        "the peer's forward pass alone": peer,
        "`fcm` in plain scikit-image and scikit-fuzzy": plain,
    }
    rows = [
        (name, f"{1000 * seconds:,.0f}", "", f"{seconds / decoding:.1f}", "", "")
        for name, seconds in rivals.items()
    ]
    with scratch() as folder:
        for method in sorted(method_names(), key=lambda name: name != "net"):
            count = len(everything) if method == "net" else 50
            inputs, store = copies(everything, folder / f"{method}-in", count), folder / method

            def screen(inputs: Path, store: Path, method: str = method) -> float:
                return command(
                    "screen", inputs, "-o", store, "--method", method, "--workers", 1
                ).cpu

            screen(everything[0], folder / f"{method}-warm")  # Compiles and caches the kernels.
            alone, whole = screen(everything[0], folder / f"{method}-one"), screen(inputs, store)
            each = whole / count
            rows.append(
                (
                    f"`screen --method {method}`, {count} photographs",
                    f"{1000 * each:,.0f}",
                    f"{1000 * (whole - alone) / (count - 1):,.0f}",
                    f"{each / decoding:.1f}",
                    f"{peer / each:.0f}×",
                    f"{size_of(store / 'findings') / count / 1000:,.0f}",
                )
            )
            if method == "net":
                again = command("screen", "-o", store, "--set", "threshold=0.3").cpu / whole
        command("ingest", folder / "net-in", "-o", folder / "ingested")
        growth = size_of(folder / "ingested") / size_of(folder / "net-in")
        header = [
            "12 MP photographs",
            "CPU ms each",
            "without start-up",
            "times decoding",
            "ahead of the peer",
            "kB of results each",
        ]
        print_table(header, rows)
        print(f"\nAfter `ingest`, the store is {growth:.3f}× its files.")
        print(f"Deciding again at another threshold costs {again:.3f} of screening with `net`.")
        train = data_folder() / "idrid/segmentation/train"
        command(
            "ingest", train / "images", "-o", folder / "outlined", "--masks", train / "exudates"
        )
        cost = command("train", folder / "outlined", "--method", "fsvm", "-o", folder / "model")
        print(f"Training `fsvm` on 54 photographs: {cost.wall:.0f} s and {cost.megabytes:,.0f} MB.")


if __name__ == "__main__":
    main()
