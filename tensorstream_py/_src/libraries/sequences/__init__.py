"""Models of sequences: decoders, attention, conditional random fields, and the cells of `contrib.rnn`."""
