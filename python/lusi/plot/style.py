"""The look shared by every figure. Nothing here changes Matplotlib's global settings."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c")
BLUE, RED, GREEN, PINK, ORANGE, SKY, BLACK, GREY = COLORS


def axes(ax: Axes | None = None) -> Axes:
    """Return the caller's axes as they are, or styled ones in a new pyplot figure."""
    if ax is not None:
        return ax
    return figure(pyplot=True)[1][0]


def figure(
    rows: int = 1,
    columns: int = 1,
    *,
    panel: tuple[float, float] = (5.2, 3.8),
    sharex: bool = False,
    sharey: bool = False,
    pyplot: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its styled axes, row by row, each `panel` inches wide and high.

    Unless `pyplot` is set, the figure needs no display and no closing.
    """
    size = (panel[0] * columns, panel[1] * rows)
    if pyplot:
        import matplotlib.pyplot as plt  # importing it starts a backend

        result = plt.figure(figsize=size, layout="constrained")
    else:
        result = Figure(figsize=size, layout="constrained")
    panels = list(result.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).flat)
    for ax in panels:
        ax.set_prop_cycle(color=COLORS)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(GREY)
        ax.tick_params(color=GREY, labelsize=9)
        ax.grid(color="#e8e8e8", linewidth=0.8)
        ax.set_axisbelow(True)
    return result, panels


def literal(text: object, width: int = 40) -> str:
    """Return a user's text as a label: one line of at most `width` characters, never a formula."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    if len(line) > width:
        tail = width // 3
        line = f"{line[: width - tail - 1]}…{line[-tail:]}"
    return line.replace("$", r"\$")
