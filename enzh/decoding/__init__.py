"""From a trained network to translations."""
