"""SavedModels: a folder with meta graphs, their signatures, and the variables in TensorFlow's own format."""
