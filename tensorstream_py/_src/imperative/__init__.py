"""Arrays that have values, and their derivatives."""

from . import methods as methods  # no array is made before it has them
