"""Data sets, the DDACDN network, its losses, the trainer and evaluation."""

import os

# timm fetches pretrained weights through Hugging Face's client, which reads this as it loads.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
