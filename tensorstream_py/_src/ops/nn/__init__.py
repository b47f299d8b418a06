"""The op types behind activations, convolution and pooling."""
