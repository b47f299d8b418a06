"""The parts of neural networks, which are functions over the ops."""
