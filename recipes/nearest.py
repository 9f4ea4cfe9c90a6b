"""Fit the bundled `nearest` model: `python -m recipes.nearest DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    main("nearest")
