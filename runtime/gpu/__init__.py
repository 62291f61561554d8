"""The NVIDIA back ends. Importing a module here may need cuda-bindings or TensorRT."""
