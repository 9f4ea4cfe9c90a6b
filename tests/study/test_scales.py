import pytest

from exudask.study.scales import choose_scale, scale_columns


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *(("mm_per_pixel", cell) for cell in ("0.004", " 0,004", "4E-03", ".004 mm", "4 µm/px")),
        *((name, "4") for name in ("microns_per_pixel", "um/px", "Pixel size (µm)", "mpp")),
        ("scale (mm/pixel)", "0.004"),
        ("pixels_per_mm", "250"),
        ("PixelSpacing", "0.004\\0.004"),
        ("pixel_size", "4.0"),
        ("pixel_size", "4 microns"),
    ],
)
def test_a_scale_is_read_as_people_type_it(name, cell):
    assert scale_columns(["scale", "pixels", "size_mm", name]) == [name]
    scale = choose_scale({name: cell}, 0.005, 450, 3000)
    assert (scale.mm_per_pixel, scale.source, scale.doubts) == (pytest.approx(0.004), "table", ())


@pytest.mark.parametrize("cell", ["4", "0.0004", "0", "-0.004", "fine", "0.004\\0.009", "1e999"])
def test_a_scale_that_cannot_be_right_is_passed_over_and_named(cell):
    scale = choose_scale({"mm_per_pixel": cell}, 0.005, 450, 3000)
    assert (scale.mm_per_pixel, scale.source) == (0.005, "dicom")
    assert repr(cell) in scale.doubts[0]


def test_the_disc_comes_last_and_without_one_the_field_checks_a_scale():
    scale = choose_scale({"mm_per_pixel": "N/A"}, 0.002, 450, 3000)
    assert (scale.mm_per_pixel, scale.source) == (1.8 / 450, "disc")
    assert scale.doubts == ("Pixel Spacing 0.002 is not used: the disc would be 0.9 mm wide",)
    assert choose_scale({"mpp": "4"}, None, None, 3000).source == "table"
    assert choose_scale({"mpp": "40"}, None, None, 3000).mm_per_pixel is None
