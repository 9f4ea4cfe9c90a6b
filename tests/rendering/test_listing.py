import numpy as np

import exudask
from exudask.rendering.listing import Listing


def test_a_users_numbers_are_shown_and_searched_as_text(programme):
    rows = exudask.open(programme).table.assign(ratio=[0, 1 / 3, *[np.nan] * 6])
    listing = Listing(rows, ["ratio"], *np.zeros((2, len(rows)), bool))
    assert listing.block(np.arange(3))["given0"].tolist() == ["0.0", "0.3333", ""]
    assert listing.find("all", "0.3333", "order").tolist() == [1]
