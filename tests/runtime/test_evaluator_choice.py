"""A third party's evaluator needs only the protocol and an entry point."""

import subprocess
import sys

PROVIDER = """
from tensorstream_py import ir
from tensorstream_py.evaluator import Device

class Interpreter:
    name, device = "plain", Device("plain", "CPU", "the interpreter")
    upload = download = staticmethod(lambda array: array.copy())

    def compile(self, program):
        return lambda *inputs: ir.interpret(program, inputs)

def devices():
    return [Interpreter.device]

def create(index):
    return Interpreter()
"""
SCRIPT = """
import tensorstream_py as tf
weight = tf.Variable(3.0)
step = tf.train.GradientDescentOptimizer(0.25).minimize(weight**2)
with tf.Session() as session:
    session.run(weight.initializer)
    session.run(step)
    print(session.evaluator.name, session.run(weight), session.list_devices()[-1].description)
"""


def test_entry_point_adds_an_evaluator(tmp_path, monkeypatch):
    (tmp_path / "plain.py").write_text(PROVIDER)
    (metadata := tmp_path / "plain-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: plain\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[tensorstream_py.evaluators]\nplain = plain\n")
    monkeypatch.setenv("TENSORSTREAM_EVALUATOR", "plain")
    run = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert run.stdout == "plain 1.5 the interpreter\n", run.stderr
