"""`explain`: the critical path, the waste beside it, and the changes that are worth trying."""

from perfmodel.explanation.diagnosis import Explanation, Part, explain, recorded

__all__ = ["Explanation", "Part", "explain", "recorded"]
