"""The parts of the shipped model's recipe. train_pretrained.py calls them in order."""
