"""The libraries that TF1 models are built from. They add no op type: all is composed of the layers before."""
