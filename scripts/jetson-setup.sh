#!/usr/bin/env bash
# Sets pavecam up on a Jetson with JetPack 6.1 or newer, in .venv, and checks it on the GPU.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! -f /etc/nv_tegra_release ]]; then
    echo "error: /etc/nv_tegra_release is missing, so this is not a Jetson. See docs/gpu.md for other GPUs." >&2
    exit 2
fi

sudo apt-get update
# JetPack's own TensorRT, NVRTC and OpenCV: pip has none that work here.
sudo apt-get install --yes nvidia-jetpack python3-libnvinfer python3-venv \
    gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good

cuda=$(readlink -f /usr/local/cuda)
case "$cuda" in
    *cuda-12*) extras=jetpack6 ;;
    *cuda-13*) extras=cuda13 ;;
    *) echo "error: $cuda is neither CUDA 12 nor 13. Flash JetPack 6.1 or newer." >&2; exit 2 ;;
esac

/usr/bin/python3 -m venv --system-site-packages .venv
source .venv/bin/activate
pip install --upgrade pip
# JetPack's OpenCV was built against JetPack's numpy, so keep to that major version.
numpy_major=$(/usr/bin/python3 -c 'import numpy; print(numpy.__version__.split(".")[0])')
pip install ".[$extras,dev]" "numpy==$numpy_major.*"

python -m pytest -m gpu tests/runtime/test_backends.py
pavecam bench --backend tensorrt
