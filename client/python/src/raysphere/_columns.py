"""Results as columns of numbers, for tables and for printing."""

from raysphere._tensors import Tensors

PREVIEW_ROWS = 6


def flat_columns(fields: Tensors) -> Tensors:
    """Gives each axis of a vector a column of its own, such as `sphere_x` to `sphere_r`."""
    flat = {}
    for name, field in fields.items():
        if field.ndim == 1:
            flat[name] = field
        else:
            flat |= {f"{name}_{axis}": values for axis, values in zip("xyzr", field.T, strict=False)}
    return flat


def preview(columns: Tensors, rows: int) -> str:
    """The headings and the first of so many rows, aligned."""
    aligned = []
    for name, column in columns.items():
        form = ".7g" if column.dtype.kind == "f" else ""
        cells = [name, *(format(value, form) for value in column[:PREVIEW_ROWS].tolist())]
        aligned.append([cell.rjust(max(map(len, cells))) for cell in cells])
    lines = ["  ".join(cells) for cells in zip(*aligned, strict=True)]
    return "\n".join([*lines, f"and {rows - PREVIEW_ROWS:,} more"] if rows > PREVIEW_ROWS else lines)
