"""From batches to a trained network. loop.py is the method, and supervisor.py runs it."""
