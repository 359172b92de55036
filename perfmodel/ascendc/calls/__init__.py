"""What each call of Ascend C does. A header sends its name and arguments, and its handler issues instructions."""

from perfmodel.ascendc.calls import acl, copies, cube, debug, library, queues, reg, scalar, sync, vector
from perfmodel.ascendc.calls.registry import HANDLERS, close, finish, on_core, on_host

AREAS = acl, queues, sync, scalar, debug, copies, vector, cube, reg, library
"""Importing each fills HANDLERS."""

__all__ = ["AREAS", "HANDLERS", "close", "finish", "on_core", "on_host"]
