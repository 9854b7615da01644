"""The points table, as one format among the others."""

from ossa.formats.named_file import NamedFile
from ossa.formats.points_table import read_points_table
from ossa.labels import Labels


def read(file: NamedFile) -> Labels:
    return read_points_table(file.path, file.note)
