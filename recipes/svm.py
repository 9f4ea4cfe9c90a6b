"""Fit the bundled `svm` model: `python -m recipes.svm DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    main("svm")
