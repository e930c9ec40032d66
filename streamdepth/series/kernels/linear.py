"""The inverse of a small matrix, without LAPACK's cost for each call."""

from streamdepth.jit.compiler import Array, kernel


@kernel(_nrt=False)
def invert(matrix: Array, size: int) -> None:
    """Replace the leading block, which is positive definite, by its inverse (Gauss-Jordan)."""
    for pivot in range(size):
        eliminate(matrix, size, pivot)


@kernel(_nrt=False, forceinline=True)
def eliminate(matrix: Array, size: int, pivot: int) -> None:
    """One step of `invert`. The other rows then hold minus their regression on those eliminated."""
    scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
    for column in range(size):
        matrix[pivot, column] *= scale
    for row in range(size):
        if row != pivot:
            factor, matrix[row, pivot] = matrix[row, pivot], 0.0
            for column in range(size):
                matrix[row, column] -= factor * matrix[pivot, column]
