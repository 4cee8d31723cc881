"""Python runs this file at startup. It replaces cuDNN as soon as the process has imported torch."""

import importlib
import importlib.machinery
import sys


class AfterTorch:
    def find_spec(self, name, path=None, target=None):
        if name != "torch":
            return None
        # Looking for torch need not lead to importing it, so this finder stays in place.
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_replace(module):
                execute(module)
                importlib.import_module("nocard_cudnn")

            spec.loader.exec_module = execute_and_replace
        return spec


sys.meta_path.insert(0, AfterTorch())
