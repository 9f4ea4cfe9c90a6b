"""Fit the bundled `fsvm` model: `python -m recipes.fsvm DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    main("fsvm")
