"""What a model's compiled loop writes for each row."""

import numpy as np

DECISION = np.dtype(
    [
        ("outlyingness", "f8"),
        ("threshold", "f8"),
        ("p_value", "f8"),
        ("episode", "i8"),  # 0 unless the row is an anomaly
        ("adapted", "?"),
    ],
    align=True,
)
