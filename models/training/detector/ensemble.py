"""Joining two trained detectors into one that averages them."""

from pathlib import Path

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.detector.network import Detector


def join(first: Path, second: Path, output: Path) -> None:
    """Write an ensemble of two trained detectors. Relation models read the features of the first."""
    lead, partner = Detector.load(first), Detector.load(second)
    if lead.partner or partner.partner:
        raise InputError("An ensemble has two detectors, and one of these is an ensemble already.")
    if not lead.card.has_classes_of(partner.card):
        raise InputError("An ensemble's detectors must have the same classes.")
    if (output / checkpoint.DETECTOR_FILE).exists():
        raise InputError(f"{output} already holds a detector. Choose another output folder.")
    lead.partner, lead.card.partner = partner, partner.card.backbone
    lead.card.gate = []  # averaging already silences what only one of them imagines
    lead.card.inherit(partner.card)
    checkpoint.save(lead, lead.card, output / checkpoint.DETECTOR_FILE)
