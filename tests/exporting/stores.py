from dataclasses import replace

from exudask.lesion_types import LESION_TYPES
from tests.support import PROBE

FOURFOLD = replace(PROBE, method="fourfold", lesion_types=LESION_TYPES)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def shown(folder):
    return sorted(name for name in contents(folder) if not name.startswith("."))
