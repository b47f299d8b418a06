"""Print pip's constraints for the oldest versions that pyproject.toml allows. Fail if a dependency names none."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
for requirements in [project["dependencies"], *project["optional-dependencies"].values()]:
    for requirement in requirements:
        if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
        elif not requirement.startswith(f"{project['name']}["):
            raise SystemExit(f"pyproject.toml gives {requirement} no lower bound")
