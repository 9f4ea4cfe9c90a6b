import sys

import cv2
import dask.array as da
import numpy as np
import pytest

import exudask
from exudask.errors import ExudaskError, UsageError
from exudask.lesion_types import LESION_TYPES
from exudask.methods.network.detail import detail
from exudask.methods.network.fine_tuning import draw_tiles, train_on
from exudask.methods.network.inference import lesion_logits
from exudask.methods.network.patches import Sampler
from exudask.methods.network.scenes import Scene
from exudask.methods.registry import load_method
from exudask.models.model import Model
from exudask.models.runtime import run_network
from exudask.retina.frame import frame_photo, in_field
from exudask.retina.synthetic import DISC, synthetic_photo


@pytest.fixture(scope="module")
def net():
    return load_method("net")


def framed(seed, clusters=3):
    rgb, mask = synthetic_photo(seed, clusters)
    frame, transform = frame_photo(rgb, 1280)
    return frame, transform.mask_to_frame(mask)


def exact_logits(net, frame):
    """(1, type, y, x), from the float weights, over every row."""
    return run_network(Model("net", {"onnx": net.model.arrays["weights"]}), detail(frame)[None])


def outlined_scene(frame, exudates):
    return Scene.of(frame, dict.fromkeys(LESION_TYPES, 0 * exudates) | {"exudates": exudates})


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.55, 0.55, 0.55), (1.1, 1, 0.2), (0.8, 1.1, 1.4)])
def test_exudates_are_found_only_where_there_are_some(gains):
    rgb, truth = synthetic_photo(1)
    found = exudask.detect(cv2.transform(rgb, np.diag(gains)))
    assert found.exudates_found
    assert found.mask[truth].mean() > 0.7  # Its lone round specks might be drusen.
    # IDRiD's outlines take in a lesion's faint halo, which the painted truth leaves out.
    assert cv2.dilate(truth.view(np.uint8), np.ones((9, 9), np.uint8))[found.mask].mean() > 0.9
    none = exudask.detect(cv2.transform(synthetic_photo(2, clusters=0)[0], np.diag(gains)))
    assert (none.status, none.exudates_found) == ("ok", False)


@pytest.mark.parametrize(("centre", "seed"), [((730, 680), 0), ((1000, 520), 1), ((560, 960), 2)])
def test_a_confluent_plaque_is_found_and_the_disc_is_not(centre, seed):
    rng = np.random.default_rng(seed)
    rgb = synthetic_photo(seed, clusters=0)[0]
    plaque = np.zeros(rgb.shape[:2], np.uint8)
    for blob in centre + rng.normal(0, 42, (70, 2)):
        cv2.circle(plaque, blob.astype(int).tolist(), int(rng.integers(8, 34)), 1, -1)
    assert plaque.sum() > np.pi * 90**2  # As large as the disc.
    opacity = cv2.GaussianBlur(plaque.astype(np.float32), (0, 0), 2)[..., None]
    lipid = np.array([235, 170, 80]) + rng.normal(0, 2, rgb.shape)
    found = exudask.detect((rgb + opacity * (lipid - rgb)).astype(np.uint8))
    assert dice(found.mask, plaque > 0) > 0.85
    assert not found.mask[cv2.circle(np.zeros_like(plaque), DISC, 110, 1, -1) > 0].any()


def test_bright_lumps_need_no_red_lesion_and_outrank_soft_round_spots():
    rng, healthy = np.random.default_rng(0), synthetic_photo(2, clusters=0)[0]
    lumps, drusen = np.zeros((2, *healthy.shape[:2]), np.float32)
    for centre in rng.normal((830, 720), 70, (25, 2)):
        cv2.circle(drusen, centre.astype(int).tolist(), int(rng.integers(4, 9)), 1, -1)
        for lobe in rng.normal(centre, 6, (5, 2)):
            cv2.circle(lumps, lobe.astype(int).tolist(), int(rng.integers(3, 8)), 1, -1)

    def judged(shape, softness, colour):
        light = cv2.GaussianBlur(shape, (0, 0), softness)[..., None] * colour
        return exudask.detect((healthy + light).clip(0, 255).astype(np.uint8))

    found = judged(lumps, 1, (50, 120, 30))
    assert found.exudates_found
    assert found.mask[lumps > 0].mean() > 0.9
    assert judged(drusen, 3, (35, 45, 12)).score < found.score - 0.2


@pytest.mark.parametrize("sigma", [3, 6, 8])
def test_a_defocused_eye_without_exudates_is_not_flagged(sigma):
    rgb = cv2.GaussianBlur(synthetic_photo(8, clusters=0)[0], (0, 0), sigma)
    assert not exudask.detect(rgb).exudates_found


def test_a_stack_equals_its_photographs_one_by_one(net):
    cut = framed(1)[0]
    cut[:207], cut[-101:] = 0, 0
    frames = np.stack([framed(0)[0], cut, np.zeros_like(cut)])
    stack = net.predict(da.from_array(frames, chunks=(2, -1, -1, -1))).probability.compute()
    assert (stack.shape, stack.dtype) == (frames.shape[:3], np.float32)
    for frame, probability in zip(frames, stack, strict=True):
        np.testing.assert_array_equal(net.quantise(probability), net.run(frame).exudates)
    assert not stack[~in_field(frames)].any()


@pytest.mark.parametrize("rows", [np.s_[:333], np.s_[-333:]])
def test_skipping_empty_rows_moves_nothing(net, rows):
    frame, truth = framed(0, clusters=6)
    frame[rows], truth[rows] = 0, 0
    whole = np.exp(-np.logaddexp(0, -exact_logits(net, frame)[0, 0]))
    found = net.run(frame).exudates / 65535

    def error(down):
        return np.abs(np.roll(found, down, 0) - whole)[whole > 0.05].mean()

    assert error(0) < min(0.1, error(1) / 2, error(-1) / 2)


def test_detail_ignores_exposure_and_lighting():
    frame = framed(0)[0]
    light = np.linspace(0.6, 0.9, 1280)[:, None, None]
    plain, dimmed = detail(frame)[1], detail(np.ceil(frame * light).astype(np.uint8))[1]
    assert np.abs(plain - dimmed).mean() < 0.2 * np.abs(plain).mean()
    assert not detail(frame)[:, ~in_field(frame)].any()


def test_augmented_truth_stays_on_the_lesions():
    sampler = Sampler(
        [outlined_scene(*framed(seed)) for seed in range(2)], np.random.default_rng(0)
    )
    values, truth = sampler.batch(200, 96)
    assert (values.dtype, truth.dtype) == (np.float32, np.float32)
    assert np.isfinite(values).all()
    assert (truth.min(), truth.max()) == (0, pytest.approx(1))

    def match(down, across):
        return (values[..., 1] * np.roll(truth[..., 0], (down, across), (1, 2))).sum()

    assert match(0, 0) > max(match(1, 0), match(-1, 0), match(0, 1), match(0, -1))


def test_a_review_notes_false_alarms_and_fills_in_guesses():
    frame, truth = framed(0)
    probability = truth.copy()
    probability[1000:1004, 300:304] = 0.9
    outlined, guessed = outlined_scene(frame, truth), Scene.of(frame, {})
    outlined.review(probability[None])
    guessed.review(probability[None])
    assert len(outlined.mistakes)
    assert np.abs(outlined.mistakes - (302, 1002)).max() <= 16
    assert dice(guessed.truth[..., 0] > 127, probability > 0.5) > 0.95


def test_onnx_and_pytorch_agree_both_ways(net):
    torch = pytest.importorskip("torch")
    from exudask.methods.network.architecture import UNet
    from exudask.methods.network.export import load_weights, to_onnx

    network = UNet(net.model.parameters["widths"], net.model.parameters["depths"], 4).eval()
    load_weights(network, net.model.arrays["weights"])
    inputs = np.ascontiguousarray(detail(framed(0)[0])[None, :, 500:660, 600:856])
    expected = network(torch.from_numpy(inputs)).detach().numpy()
    for graph in (net.model.arrays["weights"], to_onnx(network)):
        found = run_network(Model("net", {"onnx": graph}), inputs)
        np.testing.assert_allclose(found, expected, atol=2e-3)


def test_the_integer_network_follows_its_weights(net):
    frame = frame_photo(synthetic_photo(0, bleeds=12)[0], 1280)[0]
    logits, exact = lesion_logits(net.model, frame), exact_logits(net, frame)[0]
    for found, expected in zip(logits.spread(logits.chances)[:3], exact, strict=False):
        assert dice(found > 0.5, expected > 0) > 0.9


def test_fine_tuning_lowers_the_loss_on_an_unseen_photograph(net):
    torch = pytest.importorskip("torch")
    from exudask.methods.network.learning import loss

    def generously_outlined(seed):
        frame, truth = framed(seed)
        return frame, cv2.dilate(truth, np.ones((7, 7), np.uint8))

    def unseen_loss(model):
        frame, truth = generously_outlined(1)
        logits = exact_logits(load_method(model=model), frame)[:, :1]
        return float(loss(torch.from_numpy(logits), torch.from_numpy(truth[None, ..., None])))

    frame, truth = generously_outlined(0)
    tiles = draw_tiles(net.model, 6, frame, {"exudates": truth}, np.random.default_rng(0))
    tuned = train_on(net.model, tiles, steps=20, rate=1e-3, seed=0)
    assert unseen_loss(tuned) < 0.8 * unseen_loss(net.model)


def labelled_store(folder, clusters):
    for name in ("photos", "masks"):
        (folder / name).mkdir()
    for seed, count in enumerate(clusters):
        rgb, mask = synthetic_photo(seed, count)
        cv2.imwrite(str(folder / f"photos/{seed}.jpg"), rgb[..., ::-1])
        cv2.imwrite(str(folder / f"masks/{seed}.png"), mask * np.uint8(255))
    exudask.ingest(folder / "photos", folder / "store.zarr", masks=folder / "masks")
    return folder / "store.zarr"


def test_training_on_a_store_is_seeded_and_calibrated(net, tmp_path):
    pytest.importorskip("torch")
    store = labelled_store(tmp_path, [3, 3, 0, 0, 0, 0])
    first, second = (
        exudask.train(store, method="net", settings={"steps": 3, "tiles": 8}) for _ in range(2)
    )
    assert first.digest == second.digest
    assert not np.array_equal(first.arrays["onnx"], net.model.arrays["onnx"])
    assert first.validation["pixel_dice"] > 0.7
    assert first.validation["photograph_auc"] == 1
    assert (first.lesion_types, first.referral) == (LESION_TYPES, net.model.referral)
    assert first.credit == net.model.credit


def test_training_refuses_what_it_cannot_use(tmp_path):
    store = labelled_store(tmp_path, [3, 0])
    with pytest.raises(UsageError, match="two patients"):
        exudask.train(store, method="net")
    with pytest.raises(UsageError, match="at least 1"):
        exudask.train(store, method="net", settings={"steps": 0})


def test_training_without_pytorch_says_what_to_install(net, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "exudask.methods.network.architecture", raising=False)
    with pytest.raises(ExudaskError, match=r"install exudask\[train\]"):
        train_on(net.model, [], steps=1, rate=1e-3, seed=0)


def test_an_eye_with_bleeds_and_no_exudates_is_referred_and_a_healthy_one_is_not():
    healthy, bleeding = (exudask.detect(synthetic_photo(3, 0, bleeds)[0]) for bleeds in (0, 14))
    assert (healthy.exudates_found, healthy.referral_suggested) == (False, False)
    assert (bleeding.exudates_found, bleeding.referral_suggested) == (False, True)
    painted = (synthetic_photo(3, 0)[0].astype(int) - bleeding.rgb)[..., 1] > 12
    red = bleeding.mask_of("haemorrhages") | bleeding.mask_of("microaneurysms")
    assert red[painted].mean() > 0.7
    assert len(bleeding.lesions_of("haemorrhages")) == bleeding.haemorrhage_count > 4
