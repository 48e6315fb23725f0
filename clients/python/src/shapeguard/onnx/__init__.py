"""Finds sizes that an export has baked into the Reshapes of an ONNX model."""

from shapeguard.onnx._contract import check, contract

__all__ = ["check", "contract"]
