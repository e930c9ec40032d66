"""The inverse of a small matrix, without LAPACK's cost for each call."""

from streamdepth.jit.compiler import Array, kernel


@kernel(_nrt=False)
def invert(matrix: Array, size: int) -> None:
    """Replace the leading block, which is positive definite, by its inverse (Gauss-Jordan)."""
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(size):
            matrix[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]
