"""Bridges from a loader to TensorFlow and PyTorch: the only modules that import either."""
