"""Fit the bundled `fcm` model: `python -m recipes.fcm DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    main("fcm", sensitivity=0.96)
