"""Reading users' files into the tables that models take, and writing results.

``formats`` opens a file as blocks of raw cells, ``columns`` turns cells into values, and
``training`` and ``scoring`` put the two together for fitting and for a fitted model.
"""

from lusi.tables.schema import Schema
from lusi.tables.scoring import ModelInput, open_for_model
from lusi.tables.source import ReadOptions, TableError
from lusi.tables.training import Block, Dataset, Roles, read_training
from lusi.tables.writer import write_table

__all__ = [
    "Block",
    "Dataset",
    "ModelInput",
    "ReadOptions",
    "Roles",
    "Schema",
    "TableError",
    "open_for_model",
    "read_training",
    "write_table",
]
