"""`python runtime/run_camera.py --source SRC --gps GPS --out DIR` is `pavecam live`, as a script."""

import sys
from importlib.metadata import entry_points

if __name__ == "__main__":
    commands = entry_points(group="console_scripts", name="pavecam")
    if not commands:
        sys.exit("error: pavecam is not installed for this Python. In its folder, run: pip install .")
    sys.argv[1:1] = ["live"]
    commands["pavecam"].load()()
