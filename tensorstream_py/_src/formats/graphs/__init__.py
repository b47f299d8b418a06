"""TensorFlow's `GraphDef` and `MetaGraphDef`: `reading` imports them, and `writing` exports them."""
