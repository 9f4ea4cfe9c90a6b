"""Rebuild every bundled model: python -m recipes DATA_FOLDER"""

import subprocess
import sys

from recipes.common import BUNDLED

# Each in a process of its own, since they set their own thread limits. Landmarks come first,
# since the others judge photographs with them.
for name in sorted((file.stem for file in BUNDLED.glob("*.npz")), key="landmarks".__ne__):
    print(f"Fitting {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"recipes.{name}", *sys.argv[1:2]], check=True)
