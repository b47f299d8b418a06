"""The rest of `tf.image` and of the ops on volumes. TensorFlow judges a test that takes `recorded`."""

import base64

import numpy as np
import pytest
from exact import grad, run, sample

BATCH = np.float32(0.5 + sample((2, 5, 7, 3), 1) / 2)
LARGE = [np.float32(0.5 + sample((1, 13, 15, 2), key) / 2) for key in (2, 3)]
VOLUME = np.float32(sample((1, 3, 3, 4, 2), 4))
BOXES = np.float32([[0, 0, 1, 1], [0, 0.25, 1, 1.25], [0, 0.5, 1, 1.5], [3, 3, 4, 5], [0, 0.05, 1, 1]])
SCORES = np.float32([0.9, 0.8, 0.7, 0.5, 0.85])
GIF = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")

CASES = {
    "upsampling": lambda tf, x: [y := tf.image.resize_nearest_neighbor(x[:1, :2, :2, :1], [6, 4]), grad(tf, y * y, x)[0, :2, :2]],
    "area": lambda tf, x: [tf.image.resize_area(x[:1], size, align) for size in ([2, 2], [3, 1]) for align in (False, True)],
    "same_size": lambda tf, x: tf.image.resize_images(tf.ones([2, 2, 1], tf.uint8), [2, 2]),
    "aspect": lambda tf, x: [tf.shape(tf.image.resize(x, size, preserve_aspect_ratio=True)) for size in ([9, 4], [3, 30], [40, 40])],
    "with_pad": lambda tf, x: [tf.image.resize_image_with_pad(x[0, ..., :1], *size) for size in ([6, 4], [2, 6])],
    "central_crop": lambda tf, x: [tf.shape(tf.image.central_crop(x, share)) for share in (0.25, 0.5, 0.875, 1.0)],
    "yiq": lambda tf, x: [tf.image.rgb_to_yiq(x[0, :2]), tf.image.yiq_to_rgb(x[0, :2])],
    "hue_of_negative_pixels": lambda tf, x: [tf.image.adjust_hue(x[0, :2] - 1, 0.2), tf.image.adjust_saturation(x[0, :2] - 0.5, 0.5)],
    "standardized_bytes": lambda tf, x: tf.image.per_image_standardization(tf.cast(x[0, :2] * 255, tf.uint8)),
    "edges": lambda tf, x: [tf.image.sobel_edges(x[:1, :3, :3, :2]), tf.image.image_gradients(x[:1, :3, :3, :2])],
    "multiscale": lambda tf, x: tf.image.ssim_multiscale(tf.constant(LARGE[0]), 0.3 * tf.constant(LARGE[1]) + 0.6 * LARGE[0], 1.0, (0.2, 0.3, 0.5), 3),
    "drawing": lambda tf, x: [tf.image.draw_bounding_boxes(x[:1, ..., :count], [[[0.3, 0.2, 0.9, 0.7], [0, 0.5, 0.6, 1.4]]]) for count in (1, 3)],
    "soft_suppression": lambda tf, x: tf.image.non_max_suppression_with_scores(BOXES, SCORES, 4, 0.5, 0.1, 0.5),
    "suppression_by_overlaps": lambda tf, x: tf.image.non_max_suppression_overlaps(x[0, :, :5, 0], SCORES, 4, 0.6),
    "gif": lambda tf, x: [tf.image.decode_gif(GIF), tf.image.decode_image(GIF, 3, tf.float32, expand_animations=False)],
    "any_file": lambda tf, x: tf.image.decode_image(tf.image.encode_png(tf.cast(x[0, :2] * 255, tf.uint8))),
    "volume_patches": lambda tf, x: tf.extract_volume_patches(VOLUME, [1, 2, 2, 1, 1], [1, 2, 2, 3, 1], "SAME"),
}


@pytest.mark.parametrize("name", CASES)
def test_images(tf, recorded, name):
    x = tf.placeholder(tf.float32, [None, None, None, 3])
    recorded(run(tf, CASES[name](tf, x), {x: BATCH}), 1e-4)


def test_layers_of_volumes(tf, recorded):
    x, weights = tf.placeholder(tf.float32, [None, 3, 3, 4, 2]), tf.constant_initializer(sample((2, 2, 2, 2, 2), 5))
    hidden = tf.layers.conv3d(x, 2, 2, (1, 2, 2), "same", activation=tf.tanh, kernel_initializer=weights)
    y = tf.layers.conv3d_transpose(hidden, 2, 2, (2, 1, 1), kernel_initializer=weights)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        recorded([y.shape.as_list(), [each.name for each in tf.global_variables()], session.run(y, {x: VOLUME})])


def test_static_shapes(tf, recorded):
    x, offset = tf.placeholder(tf.float32, [None, 8, 6, 3]), tf.placeholder(tf.int32, [])
    outputs = [
        tf.image.resize_images(x, [16, 12], 1),
        tf.image.resize_images(x, [5, 5], 3),
        tf.image.crop_to_bounding_box(x, offset, offset, 2, 3),
        tf.image.pad_to_bounding_box(x, offset, 0, 12, 9),
        tf.image.resize_image_with_crop_or_pad(tf.placeholder(tf.uint8, [None, None, 3]), 4, 9),
        tf.image.resize_image_with_pad(x, 4, 9),
        tf.image.random_flip_left_right(x[0]),
        tf.image.crop_and_resize(x, BOXES, [0] * 5, [2, 3]),
        tf.image.central_crop(x, 0.5),
        tf.extract_image_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME"),
        tf.image.ssim(x, x, 1.0, 3),
    ]
    recorded([each.shape.as_list() for each in outputs])


def test_random_flips_differ_within_a_batch(tf):
    flipped = run(tf, tf.image.random_flip_left_right(tf.tile([[[[0], [1]]]], [200, 1, 1, 1]), seed=1))
    assert 60 < flipped[:, 0, 0].sum() < 140 and (flipped.sum(2) == 1).all()


def test_distorted_boxes_keep_their_promises(tf):
    box = tf.image.sample_distorted_bounding_box([60, 90, 3], [[[0.5, 0.5, 1, 1]]], 1, min_object_covered=0.5, area_range=[0.2, 0.6])
    with tf.Session() as session:
        draws = [session.run(box) for _ in range(20)]
    for (top, left, _), (height, width, channels), corners in draws:
        assert 0.2 <= height * width / 5400 <= 0.6 and 0.7 < width / height < 1.4 and channels == -1
        assert (top + height - max(top, 30)) * (left + width - max(left, 45)) >= 0.5 * 30 * 45
        np.testing.assert_allclose(corners[0, 0] * [60, 90, 60, 90], [top, left, top + height, left + width], 1e-5)
    assert len({tuple(begin) for begin, _, _ in draws}) > 10


@pytest.mark.parametrize("mistake", ["crop", "pad", "size", "box"])
def test_what_lies_outside_the_image_is_refused(tf, mistake):
    x, number = tf.placeholder(tf.float32, [None, None, None, 3]), tf.placeholder(tf.int32, [])
    y = {
        "crop": lambda: tf.image.crop_to_bounding_box(x, number, 0, 4, 4),
        "pad": lambda: tf.image.pad_to_bounding_box(x, number, 0, 6, 7),
        "size": lambda: tf.image.resize_bilinear(x, [number - 2, 3]),
        "box": lambda: tf.image.crop_and_resize(x, BOXES[:1], [number], [2, 2]),
    }[mistake]()
    with pytest.raises((tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError)):
        run(tf, y, {x: BATCH, number: 2})


def test_the_first_of_equal_maxima_takes_the_gradient(tf):
    """TensorFlow gives all of it to each, though only for volumes."""
    x = tf.ones([1, 2, 2, 2, 1])
    assert run(tf, grad(tf, tf.nn.max_pool3d(x, 2, 2, "VALID"), x)).ravel().tolist() == [1] + [0] * 7


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
def test_warps(tf, recorded, interpolation):
    """Only TensorFlow 1.15 has these."""
    x = tf.placeholder(tf.float32, [None, None, None, 1])
    outputs = [
        tf.contrib.image.rotate(x, [0.4, -2.0], interpolation),
        tf.contrib.image.translate(x[0], [1.3, -0.6], interpolation),
        tf.contrib.image.transform(x[1, ..., 0], [1.1, 0.2, -1, 0.1, 0.9, 0.3, 0.02, 0.01], interpolation, [3, 4]),
    ]
    recorded(run(tf, outputs, {x: BATCH[..., :1]}), 1e-4)
