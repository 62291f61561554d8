"""From a checkpoint to a model file that the runtime can use."""
