# Tells type checkers that, in a checkout, `enzh.model` is ../model.py.
from model import *  # noqa: F403
