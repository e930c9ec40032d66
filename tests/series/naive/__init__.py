"""The series model's decision in plain numpy and double precision. It calls no kernel.

`window` reads what a model has stored, `forecast` and `directions` derive the reference from that,
and `decision` judges new rows by it.
"""
