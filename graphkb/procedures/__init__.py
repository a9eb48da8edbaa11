"""A kind of operation as data: its classes, verbs and phases, their traits, and the words for them."""

from graphkb.procedures.loading import default_procedure, find_procedure
from graphkb.procedures.procedure import Kind, Procedure, Term

__all__ = ["Kind", "Procedure", "Term", "default_procedure", "find_procedure"]
