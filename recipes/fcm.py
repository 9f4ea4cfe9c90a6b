"""Fit the bundled `fcm` model: `python -m recipes.fcm DATA_FOLDER`."""

from recipes.pixel_methods import main

if __name__ == "__main__":
    # At the usual 0.95, half of the eyes without exudates would be given lesions.
    main("fcm", sensitivity=0.85)
