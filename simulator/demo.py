"""The demo's drive: 200 m round two bends, with sound, cracked and broken stretches."""

from .course import Bend
from .damage import Damage
from .drive import Drive

DEMO = Drive(
    damages=(
        Damage("longitudinal_crack", 14.0, 0.7, 3.0, 0.25),
        Damage("longitudinal_crack", 54.0, -0.8, 3.5, 0.25),
        Damage("transverse_crack", 63.0, 0.0, 0.3, 1.2),
        Damage("longitudinal_crack", 70.0, 0.6, 2.5, 0.25),
        Damage("alligator_crack", 81.0, -0.4, 3.2, 1.7),
        Damage("pothole", 87.0, 0.6, 0.8, 0.7),
        Damage("pothole", 89.5, 0.5, 0.7, 0.6),
        Damage("alligator_crack", 96.0, 0.3, 2.6, 1.5),
        Damage("pothole", 111.0, -0.5, 0.7, 0.7),
        Damage("longitudinal_crack", 119.0, 0.8, 3.0, 0.25),
        Damage("transverse_crack", 137.0, 0.1, 0.3, 1.2),
        Damage("alligator_crack", 188.0, 0.0, 2.4, 1.4),
    ),
    bends=(Bend(25, 55, -50), Bend(115, 65, 60)),
    heading_deg=65,
    speed_mps=10,
    duration_s=19.2,
    frames_per_s=8,
    seed=1,
)
