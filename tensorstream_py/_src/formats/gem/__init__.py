"""The models and checkpoints that the Ruby gem TensorStream saves as YAML."""
