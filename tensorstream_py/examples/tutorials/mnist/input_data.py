"""MNIST and its look-alikes, from local IDX files. Nothing is ever downloaded."""

from ...._src.base.namespaces import publish as _publish
from ...._src.data.mnist import DataSet as DataSet, Datasets as Datasets, read_data_sets as read_data_sets

_publish(__name__)
