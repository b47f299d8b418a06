"""Run by real TensorFlow: for each `<name>.pb` in a folder, computes the fetches of `<name>.npz` from its feeds."""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
for path in Path(sys.argv[1]).glob("*.pb"):
    question = dict(np.load(path.with_suffix(".npz")))
    fetches = {name: name for name in question.pop("fetches").tolist()}
    with tf.Graph().as_default(), tf.Session() as session:
        try:
            if path.stem.startswith("meta"):
                tf.train.import_meta_graph(tf.MetaGraphDef.FromString(path.read_bytes()))
                session.run(tf.global_variables_initializer())
            else:
                tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
            np.savez(path.with_suffix(".answer.npz"), **session.run(fetches, question))
        except Exception as error:
            path.with_suffix(".error").write_text(str(error))
