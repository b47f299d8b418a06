"""What `import horovod` finds in a process that a script has spawned."""

from tensorstream_py._src.runner import imports, script

if __name__ == "horovod":
    script.prepare()
    imports.replace(__name__)
