"""`tf.image`. An image is [height, width, channels], and most functions also take a batch of them."""
