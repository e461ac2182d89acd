"""The mistakes in a YAML file that Snakemake would pass over, or report without their line."""

from pathlib import Path

import yaml

from pesweep.errors import PesweepError


def check_syntax(path: Path) -> None:
    """Raise if the file is not YAML, or gives a key twice."""
    try:
        with path.open("rb") as file:
            waiting = [yaml.compose(file, yaml.SafeLoader)]
    except yaml.YAMLError as error:
        raise PesweepError(f"{path} is not valid YAML: {error}") from None
    seen = set()  # an alias may lead back to its own anchor
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value]
            for index, (key, value) in enumerate(node.value):
                if key.value in keys[:index]:
                    line = key.start_mark.line + 1
                    raise PesweepError(f"{path}, line {line}: the key {key.value} is given twice")
                waiting.append(value)
