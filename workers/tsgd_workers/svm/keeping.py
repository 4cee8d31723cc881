"""Keeps a run's final model, with what is needed to apply it to new rows."""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from tsgd_sweep import Run
from tsgd_sweep.contract.bundles import BUNDLE_SUFFIX
from tsgd_sweep.data.arrays import Data
from tsgd_workers.svm.scaling import Scaling

MODEL = "svm.model"


def keep_model(
    run: Run,
    save: Callable[[bytes], int],
    data: Data,
    scaling: Scaling,
    meanings: Mapping[int, str],
) -> None:
    """`save` is the library's. `meanings` has the class that each prediction stands for."""

    def write_model(path: Path) -> None:
        if save(bytes(path)):
            raise OSError(f"The model could not be written to {path}.")

    def write_bundle(path: Path) -> None:
        write_model(path)
        files = {
            MODEL: path.read_bytes(),
            f"{MODEL}.features.json": _description(data, scaling, meanings),
        }
        if ranges := scaling.range_file():
            files[f"{MODEL}.range"] = ranges.encode()
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
            for name, content in files.items():
                bundle.writestr(name, content)

    if scaling.spread is None and data.features is None:
        run.keep_file(write_model, ".model")
    else:
        run.keep_file(write_bundle, BUNDLE_SUFFIX)


def _description(data: Data, scaling: Scaling, meanings: Mapping[int, str]) -> bytes:
    features = []
    for index, (feature, fill) in enumerate(zip(data.features or (), scaling.fill, strict=False)):
        own = {"fill": fill} if feature.category is None else {"category": feature.category}
        features.append({"index": index + 1, "name": str(feature), "column": feature.column, **own})
    described = {"scaled": scaling.spread is not None, "classes": meanings, "features": features}
    return json.dumps(described, indent=1, ensure_ascii=False).encode()
