"""Compressors for `options.update` and `options.downlink`, and the interface for your own."""

from pacwire.protocol.compression.compressors import (
    QSGD,
    Compressor,
    Float32,
    FourBit,
    SparseSigns,
    TopK,
)

__all__ = ["QSGD", "Compressor", "Float32", "FourBit", "SparseSigns", "TopK"]
