"""Figures, self-contained HTML pages and the overlay video."""
