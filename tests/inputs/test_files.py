"""Files as people save them, and damaged ones."""

import gzip
import io
import struct
import tracemalloc
import wave

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.formats.crc32c import masked_crc32c

SAVED = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "wide": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines at the end": lambda text: f"{text}\n\n".encode(),
}


@pytest.fixture
def file(tmp_path):
    def file(content):
        (tmp_path / "file").write_bytes(content)
        return tmp_path / "file"

    return file


@pytest.mark.parametrize("how", SAVED)
def test_vocabulary_and_csv(how, file, session, items):
    table = tf.contrib.lookup.index_table_from_file(file(SAVED[how]("the\nnaïve\ncat\n")))
    session.run(tf.tables_initializer())
    assert session.run(table.lookup(tf.constant(["the", "naïve", "cat", ""]))).tolist() == [0, 1, 2, -1]
    path = file(SAVED[how]('1,"a, b"\n2,"two\nlines"\n3,5" disk\n'))
    rows = items(tf.data.experimental.CsvDataset(path, [tf.int32, tf.string]))
    assert rows == [(1, b"a, b"), (2, b"two\nlines"), (3, b'5" disk')]


@pytest.mark.parametrize(
    ("content", "kind", "words"),
    [
        (b"a\n\nb\n", tf.errors.InvalidArgumentError, r"file, line 2\) is empty"),
        (b"a\nb\na\n", tf.errors.FailedPreconditionError, r"both 0 and 2 for the key b'a' .*file, line 3"),
    ],
)
def test_a_doubtful_vocabulary_names_its_line(content, kind, words, file, session):
    tf.contrib.lookup.index_table_from_file(file(content))
    with pytest.raises(kind, match=words):
        session.run(tf.tables_initializer())


def test_a_ragged_line_names_its_file_and_place_even_from_a_shuffled_batch(file, items):
    lines = tf.data.TextLineDataset(file(b"1,2\n3,4\n5;6\n7,8\n")).shuffle(4).batch(4)
    (error,) = items(lines.map(lambda batch: tf.decode_csv(batch, [[0], [0]])))
    assert isinstance(error, tf.errors.InvalidArgumentError)
    assert "file, line 3) needs 2 fields, but has 1; is field_delim ';'?" in error.message


@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_an_absurd_length_is_refused_before_anything_is_allocated(compression, file):
    length = struct.pack("<Q", 2**40)
    content = length + struct.pack("<I", masked_crc32c(length)) + b"short"
    path = file(gzip.compress(content) if compression else content)
    tracemalloc.start()
    with pytest.raises(tf.errors.DataLossError, match=rf"file: the record at byte 0 .* claims {2**40} bytes"):
        list(tf.python_io.tf_record_iterator(path, compression))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize("compression", ["", "ZLIB", "GZIP"])
def test_a_file_cut_anywhere_gives_whole_records_and_then_an_error(compression, file, tmp_path):
    records = [b"first", b"", bytes(range(40))]
    with tf.python_io.TFRecordWriter(tmp_path / "whole", compression) as writer:
        for record in records:
            writer.write(record)
    content = (tmp_path / "whole").read_bytes()
    assert list(tf.python_io.tf_record_iterator(tmp_path / "whole", compression)) == records
    for end in set(range(1, len(content))) - (set() if compression else {21, 37}):  # where a record ends
        found = []
        with pytest.raises(tf.errors.DataLossError, match="file"):
            found.extend(tf.python_io.tf_record_iterator(file(content[:end]), compression))
        assert found == records[: len(found)]


def test_the_next_file_follows_a_missing_one(file, items, tmp_path):
    dataset = tf.data.TextLineDataset([tmp_path / "absent", file(b"line\n")]).prefetch(1)
    error, line = items(dataset)
    assert isinstance(error, tf.errors.NotFoundError) and "absent" in error.message and line == b"line"
    assert items(dataset.apply(tf.data.experimental.ignore_errors())) == [b"line"]


def test_an_example_that_does_not_fit_names_its_record(items, tmp_path):
    with tf.python_io.TFRecordWriter(tmp_path / "data") as writer:
        writer.write(b"")
    features = {"label": tf.FixedLenFeature([], tf.int64)}
    (error,) = items(tf.data.TFRecordDataset(tmp_path / "data").map(lambda x: tf.parse_single_example(x, features)))
    assert "'label'" in error.message and "data, byte 0)" in error.message


def test_an_audio_summary_holds_a_wav_file(session):
    summary = tf.Summary.FromString(session.run(tf.summary.audio("voice", [[0.0, 0.5, -2.0]] * 4, 8000, 2)))
    assert [value.tag for value in summary.value] == ["voice/audio/0", "voice/audio/1"]
    with wave.open(io.BytesIO(summary.value[0].audio.encoded_audio_string)) as sound:
        assert sound.getframerate() == 8000
        assert np.frombuffer(sound.readframes(3), np.int16).tolist() == [0, 16384, -32768]


@pytest.mark.parametrize("array", [np.float16([[1, 2]]), np.array([b"a\0", b""], object), np.int64(7)])
def test_a_serialized_tensor_is_parsed_whole(array, session):
    serialized = tf.io.serialize_tensor(array)
    np.testing.assert_array_equal(session.run(tf.io.parse_tensor(serialized, array.dtype)), array, strict=True)
    with pytest.raises(tf.errors.InvalidArgumentError, match="another dtype"):
        session.run(tf.io.parse_tensor(serialized, tf.int32))
