"""slim and `contrib.framework`: model variables, training ops and standard networks, over `contrib.layers`."""
