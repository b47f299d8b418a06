"""What `import horovod` finds in a process that a script has spawned."""

from tensorstream_py._src.runner import imports

if __name__ == "horovod":
    imports.replace(__name__)
