"""Flash attention, for prefill and decode."""

from perfmodel.kernels.attention.kernel import attention

__all__ = ["attention"]
