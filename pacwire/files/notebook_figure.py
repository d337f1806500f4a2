"""A figure that a notebook can display without pyplot.

This is a module of its own so that matplotlib, which is slow to import, loads only when needed.
"""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format="png", dpi=110)
        return drawn.getvalue()
