"""The neighbours of what test_inputs.py covers. TensorFlow's results are the judge."""

import numpy as np
import pytest
from exact import run, sample


def started(tf):
    session = tf.Session()
    session.run([tf.local_variables_initializer(), tf.tables_initializer()])
    return session


def drain(tf, session, fetches):
    results = []
    with pytest.raises(tf.errors.OutOfRangeError):
        for _ in range(200):
            results.append(session.run(fetches))
    return results


def elements(tf, dataset):
    return drain(tf, tf.Session(), dataset.make_one_shot_iterator().get_next())


def test_windows(tf, recorded):
    numbers = tf.data.Dataset.range(9)
    settings = [(3, None, 1, False), (3, 1, 2, True), (2, 4, 1, False), (4, 2, 2, False)]
    datasets = [numbers.window(*each).flat_map(lambda window: window.batch(9)) for each in settings]
    pairs = numbers.map(lambda n: (n, -n)).window(2, 3)
    datasets.append(pairs.flat_map(lambda a, b: tf.data.Dataset.zip((a, b)).batch(2)))
    recorded([elements(tf, dataset) for dataset in datasets])


def test_stateful_transformations(tf, recorded):
    more, numbers = tf.data.experimental, tf.data.Dataset.from_tensor_slices(np.int64([3, 1, 3, 4, 1, 9, 2]))
    datasets = [
        numbers.apply(more.scan(np.int64(0), lambda total, n: (total + n, (total, n)))),
        numbers.apply(more.unique()).enumerate(5),
        numbers.apply(more.take_while(lambda n: n < 9)),
        more.Counter(4, -3, tf.int32).take(3),
        more.choose_from_datasets([numbers, tf.data.Dataset.range(9)], tf.data.Dataset.range(2).repeat(3)),
    ]
    total = numbers.reduce((np.int64(0), 1.0), lambda state, n: (state[0] + n, state[1] * 2))
    recorded([[elements(tf, each) for each in datasets], run(tf, [total, more.get_single_element(numbers.batch(9))])])


@pytest.mark.parametrize("to_boundary", [False, True])
def test_bucket_by_sequence_length(tf, recorded, to_boundary):
    sentences = tf.data.Dataset.from_tensor_slices([5, 1, 4, 2, 6, 3, 3, 2]).map(lambda n: tf.fill([n], n))
    bucket = tf.data.experimental.bucket_by_sequence_length(tf.size, [3, 7], [3, 2, 1], pad_to_bucket_boundary=to_boundary)
    recorded(elements(tf, sentences.apply(bucket)))


def test_sparse_elements_are_batched_and_unbatched(tf, recorded):
    def words(line):
        split = tf.string_split([line])
        return {"words": tf.SparseTensor(split.indices[:, 1:], split.values, split.dense_shape[1:]), "line": line}

    dataset = tf.data.Dataset.from_tensor_slices(["a b", "", "c d e"]).map(words)
    queued = tf.train.batch(dataset.make_one_shot_iterator().get_next(), 3)
    session, coordinator = tf.Session(), tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    recorded([elements(tf, dataset.batch(2)), elements(tf, dataset.batch(3).unbatch()), drain(tf, session, queued)])
    coordinator.request_stop()
    coordinator.join(threads)


def test_maybe_batch_and_read_up_to(tf, recorded, tmp_path):
    (tmp_path / "numbers").write_text("".join(f"{n}\n" for n in range(11)))
    paths = lambda: tf.train.string_input_producer([str(tmp_path / "numbers")], 1)
    many = tf.string_to_number(tf.TextLineReader().read_up_to(paths(), 4)[1], tf.int32)
    one = tf.string_to_number(tf.TextLineReader().read(paths())[1], tf.int32)
    batches = [tf.train.maybe_batch([many], many % 3 > 0, 3, enqueue_many=True), tf.train.maybe_batch([one], one > 4, 2)]
    session, coordinator = started(tf), tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    recorded([drain(tf, session, batch) for batch in batches])
    coordinator.request_stop()
    coordinator.join(threads)


def test_more_string_ops(tf, recorded):
    words, strings = tf.constant([["Héllo, you", "a::b::"], ["", " x  Y "]]), tf.strings
    results = {
        "split": [strings.split(words[0], "::"), strings.split(words[1]), strings.split(words[0], ":", 1)],
        "case": [strings.lower(words), strings.upper(words), strings.upper(words, "utf-8")],
        "patterns": [
            strings.regex_replace(words, "[[:punct:]]+", r"<\0>"),
            strings.regex_replace(words, r"\pL", "_", replace_global=False),
            strings.regex_replace(words, "^.", "-"),
            strings.regex_full_match(words, "H.llo.*"),
        ],
        "joined": [tf.reduce_join(words), tf.reduce_join(words, [0, 1]), tf.reduce_join(words, -1, True, "|")],
        "parts": [tf.substr(words[0], -3, 2), tf.substr(words[0], [1, 0], [2, 9], unit="UTF8_CHAR")],
        "text": [tf.as_string([True]), tf.as_string(1234.5, scientific=True), tf.as_string(0.25, shortest=True)],
        "format": [strings.format("{} and {}", (tf.range(10), 0.5)), strings.format("{}", tf.constant(["a", "b"]))],
    }
    recorded(run(tf, results))


def test_tables_from_columns(tf, recorded, tmp_path):
    (tmp_path / "table").write_text("7,seven,0.5\n9,nine,1.5\n")
    columns = lambda *settings: tf.lookup.TextFileInitializer(str(tmp_path / "table"), *settings, delimiter=",")
    weights = tf.lookup.StaticHashTable(columns(tf.string, 1, tf.float32, 2), -1.0)
    ids = tf.lookup.StaticVocabularyTable(columns(tf.int64, 0, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER), 100)
    fetches = [weights.lookup(tf.constant(["nine", "ten"])), ids.lookup(tf.constant([9, 12, -4], tf.int64)), ids.size()]
    recorded(started(tf).run(fetches))


def twice_updated(tf, metrics):
    session = started(tf)
    updates = [session.run({name: update for name, (_, update) in metrics.items()}) for _ in range(2)]
    return [updates[1], session.run({name: value for name, (value, _) in metrics.items()})]


def test_more_means(tf, recorded):
    a, b = (tf.constant(sample((4, 3), seed), tf.float32) for seed in (0, 1))
    weights = np.float32([[1], [0], [2], [3]])
    metrics = {
        "tensor": tf.metrics.mean_tensor(a, weights),
        "relative": tf.metrics.mean_relative_error(a, b, tf.nn.relu(a)),
        "cosine": tf.metrics.mean_cosine_distance(a, b, 1, weights),
        "below": tf.metrics.percentage_below(a, 0.1),
        "column": tf.metrics.accuracy([[1], [2], [3]], [1, 2, 0], [1.0, 2.0, 4.0]),
    }
    recorded(twice_updated(tf, metrics))


def test_curves(tf, recorded):
    labels, scores = tf.constant(sample(30, 0) + sample(30, 1) > 0), tf.constant((sample(30, 1) + 1) / 2, tf.float32)
    weights, metrics = np.abs(sample(30, 2)).astype(np.float32), {}
    for curve in ("ROC", "PR"):
        for method in ("careful_interpolation", "minoring", "majoring"):
            metrics[curve + method] = tf.metrics.auc(labels, scores, weights, 20, curve=curve, summation_method=method)
    for name in ("precision", "recall", "true_negatives", "false_positives"):
        metrics[name] = getattr(tf.metrics, f"{name}_at_thresholds")(labels, scores, [0.2, 0.7], weights)
    for name in ("sensitivity_at_specificity", "specificity_at_sensitivity"):
        metrics[name] = getattr(tf.metrics, name)(labels, scores, 0.7)
    recorded(twice_updated(tf, metrics), 1e-4)


def test_metrics_of_many_classes(tf, recorded):
    scores, labels = tf.constant(sample((6, 4), 0), tf.float32), tf.constant([0, 1, 2, 2, 0, 1], tf.int64)
    weights, pairs = tf.constant([1.0, 2, 3, 4, 5, 6]), tf.stack([labels, labels + 1], 1)
    metrics = {
        "per class": tf.metrics.mean_per_class_accuracy(labels, tf.argmax(scores, 1), 4, weights),
        "iou": tf.metrics.mean_iou(labels, tf.argmax(scores, 1), 4, weights),
        "precision": tf.metrics.precision_at_k(pairs, scores, 3, weights=weights),
        "recall": tf.metrics.recall_at_k(labels, scores, 2),
        "of one class": [*tf.metrics.precision_at_k(labels, scores, 2, class_id=1)],
    }
    recorded(twice_updated(tf, metrics))
