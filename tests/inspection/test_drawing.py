"""Graphviz and GraphML."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import tensorstream_py as tf

AWKWARD = 'a"]; evil [label=<b>\\N &amp; é\\'


@pytest.fixture
def result(fresh_default_graph):
    x = tf.placeholder("float", [None, 2], AWKWARD)
    tf.cos(x, "unrelated")
    with tf.control_dependencies([tf.no_op("first\0")]):
        return tf.cond(x[0, 0] > 0, lambda: tf.sin(x, "inside"), lambda: x)


def test_graphml_holds_the_names_and_every_kind_of_edge(result):
    root = ElementTree.fromstring(tf.to_graphml(result))
    nodes = {node.get("id"): {each.get("key"): each.text for each in node} for node in root.findall(".//{*}node")}
    edges = {
        (nodes[edge.get("source")]["label"], nodes[edge.get("target")]["type"], edge[0].text)
        for edge in root.findall(".//{*}edge")
    }
    assert {(AWKWARD, "Sin", "data"), ("first\\x00", result.op.type, "control")} <= edges
    assert any(name.endswith("inside") and kind == "subgraph" for name, _, kind in edges)
    assert nodes["n0"]["origin"].startswith("test_drawing.py:")
    assert "unrelated" not in tf.to_graphml([result.name]) and "unrelated" in tf.to_graphml()


def test_graphviz_shows_names_as_they_are(result):
    text = tf.to_graphviz(result.graph)
    assert r'n0 [label="a\"]; evil [label=<b>\\N &amp;amp; é\\\nPlaceholder", shape=ellipse]' in text
    if shutil.which("dot"):
        drawing = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=text.encode()))
        assert AWKWARD in [each.text for each in drawing.findall(".//{*}text")]
        assert len(drawing.findall(".//{*}g[@class='node']")) == len(result.graph.get_operations())
