"""What Python and its libraries allowed in TensorFlow 1's day, and scripts of that day rely on."""
