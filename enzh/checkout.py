"""Importing a checkout's three top-level files under the names that they have in a wheel."""

import sys
from importlib import abc, import_module, util
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


class TopLevelFiles(abc.MetaPathFinder, abc.Loader):
    def __init__(self, root: Path) -> None:
        self.root = root

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in ("enzh.model", "enzh.preprocess", "enzh.translate"):
            return None
        file = self.root / f"{name.removeprefix('enzh.')}.py"
        # Where `import model` finds this file too, both must give one module, with one Transformer.
        bare = util.find_spec("model") if name == "enzh.model" else None
        is_same = bare and bare.origin and Path(bare.origin).resolve() == file.resolve()
        return util.spec_from_file_location(name, file, loader=self if is_same else None)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules["enzh.model"] = import_module("model")
