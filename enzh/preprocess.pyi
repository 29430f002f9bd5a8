# Tells type checkers that, in a checkout, `enzh.preprocess` is ../preprocess.py.
from preprocess import *  # noqa: F403
