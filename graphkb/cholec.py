"""The triplet classes of CholecT45 and CholecT50, in the order of their ids (Nwoye et al. 2022, CAMMA)."""

import json
from pathlib import Path
from typing import NamedTuple


class Triplet(NamedTuple):
    """An idle instrument has no verb and no target."""

    instrument: str
    verb: str | None = None
    target: str | None = None


_ACTIONS: dict[str, dict[str, list[str]]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
INSTRUMENTS = list(_ACTIONS)
TRIPLETS = [
    Triplet(instrument, verb, target)
    for instrument, verbs in _ACTIONS.items()
    for verb, targets in verbs.items()
    for target in targets
] + [Triplet(name) for name in INSTRUMENTS]
