"""A ten-hour NMEA log at 10 Hz, with the sentences that a u-blox receiver sends."""

from functools import reduce
from operator import xor
from pathlib import Path

FIXES = 10 * 3600 * 10


def sentence(body: str) -> str:
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


OTHERS = sentence("GNVTG,0.00,T,,M,19.44,N,36.00,K,A") + sentence("GNGSA,A,3,05,07,13,15,18,20,,,,,,,1.6,0.9,1.3")


def write_long_log(path: Path) -> None:
    with path.open("w", newline="") as file:
        for tenth in range(FIXES):
            clock = f"{6 + tenth // 36_000:02}{tenth // 600 % 60:02}{tenth % 600 / 10:05.2f}"
            degrees, minutes = divmod(tenth / 1853.25, 60)
            place = f"{45 + degrees:02.0f}{minutes:08.5f},N,01124.00000,E"
            file.write(sentence(f"GNRMC,{clock},A,{place},19.44,0.00,040526,,,A"))
            file.write(sentence(f"GNGGA,{clock},{place},1,12,0.90,520.5,M,47.0,M,,") + OTHERS)
