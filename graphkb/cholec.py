"""The triplet classes of CholecT45 and CholecT50, in the order of their ids (Nwoye et al. 2022, CAMMA)."""

from typing import NamedTuple


class Triplet(NamedTuple):
    """An idle instrument has no verb and no target."""

    instrument: str
    verb: str | None = None
    target: str | None = None


INSTRUMENTS = ["grasper", "bipolar", "hook", "scissors", "clipper", "irrigator"]
_ACTIONS = """
grasper dissect cystic_plate gallbladder omentum
grasper grasp cystic_artery cystic_duct cystic_pedicle cystic_plate gallbladder gut liver omentum peritoneum
grasper grasp specimen_bag
grasper pack gallbladder
grasper retract cystic_duct cystic_pedicle cystic_plate gallbladder gut liver omentum peritoneum
bipolar coagulate abdominal_wall_cavity blood_vessel cystic_artery cystic_duct cystic_pedicle cystic_plate
bipolar coagulate gallbladder liver omentum peritoneum
bipolar dissect adhesion cystic_artery cystic_duct cystic_plate gallbladder omentum
bipolar grasp cystic_plate liver specimen_bag
bipolar retract cystic_duct cystic_pedicle gallbladder liver omentum
hook coagulate blood_vessel cystic_artery cystic_duct cystic_pedicle cystic_plate gallbladder liver omentum
hook cut blood_vessel peritoneum
hook dissect blood_vessel cystic_artery cystic_duct cystic_plate gallbladder omentum peritoneum
hook retract gallbladder liver
scissors coagulate omentum
scissors cut adhesion blood_vessel cystic_artery cystic_duct cystic_plate liver omentum peritoneum
scissors dissect cystic_plate gallbladder omentum
clipper clip blood_vessel cystic_artery cystic_duct cystic_pedicle cystic_plate
irrigator aspirate fluid
irrigator dissect cystic_duct cystic_pedicle cystic_plate gallbladder omentum
irrigator irrigate abdominal_wall_cavity cystic_pedicle liver
irrigator retract gallbladder liver omentum
"""
TRIPLETS = [
    Triplet(instrument, verb, target)
    for instrument, verb, *targets in map(str.split, _ACTIONS.strip().splitlines())
    for target in targets
] + [Triplet(name) for name in INSTRUMENTS]
