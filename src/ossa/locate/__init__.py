"""Finding the object in a still with any method, and judging the result."""

from ossa.locate.finder import Finding, Locator
from ossa.locate.learning import learn_locator

__all__ = ["Finding", "Locator", "learn_locator"]
