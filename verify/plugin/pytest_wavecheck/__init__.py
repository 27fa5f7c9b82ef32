"""A pytest plugin that collects `.aco` pairs, and the rule files that `wavecheck_rules` names.

pytest loads this in every project of an environment, and a project may have a package of its own named `ir`, `emu`,
`opt` or `verify`. So it is installed beside ours, and never imports them.
"""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

from .items import File, NoTests


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("wavecheck_pairs", "patterns of the pairs to check", "args", default=["*.aco"])
    parser.addini("wavecheck_refuted", "patterns of the pairs that must be refuted", "args", default=[])
    parser.addini("wavecheck_rules", "patterns of the Python files of rules to run and prove", "args", default=[])
    parser.addini("wavecheck_require_proof", "fail what is only tested", "bool", default=False)


def _is_listed(path: Path, config: pytest.Config, setting: str) -> bool:
    """A pattern with a slash is of the path from the root directory, and any other of the file's name."""
    root = config.rootpath
    whole = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    return any(fnmatch(whole if "/" in pattern else path.name, pattern) for pattern in config.getini(setting))


def _holds_a_pair(path: Path) -> bool:
    """Single programs end in `.aco` too, and so do Photoshop's colour swatches."""
    try:
        return bool(re.search(rb"\.(before|after)\b", path.read_bytes().replace(b"\0", b"")))
    except OSError:
        return False


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    config = parent.config
    options = [config.getini("wavecheck_require_proof")]
    if file_path.suffix == ".py" and _is_listed(file_path, config, "wavecheck_rules"):
        return File.from_parent(parent, path=file_path, listing="list_rules", test="prove_rule", options=options)
    if _is_listed(file_path, config, "wavecheck_pairs") and _holds_a_pair(file_path):
        options.append(_is_listed(file_path, config, "wavecheck_refuted"))
        return File.from_parent(parent, path=file_path, listing="list_targets", test="check_pair", options=options)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """pytest would import a rule file that is named on its command line, though that is no file of tests."""
    has_tests = any(map(module_path.match, parent.config.getini("python_files")))
    if _is_listed(module_path, parent.config, "wavecheck_rules") and not has_tests:
        return NoTests.from_parent(parent, path=module_path)
    return None
