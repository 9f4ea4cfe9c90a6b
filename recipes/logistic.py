"""Fit the bundled `logistic` model: `python -m recipes.logistic DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    main("logistic")
