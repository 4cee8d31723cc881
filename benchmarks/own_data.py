"""Adding data through each way in, and primal against dual on two made-up data sets.

python -m benchmarks.own_data FASHION_MNIST_FOLDER
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_classification
from sklearn.preprocessing import normalize

from tests.support.deployment import Deployment, until
from tsgd_dashboards import answers
from tsgd_sweep.data.formats.reading import read


def write_class_folders(source: Path, folder: Path) -> None:
    arrays = read(source).arrays
    for split in ("train", "test"):
        for number, (x, y) in enumerate(
            zip(arrays[f"x_{split}"], arrays[f"y_{split}"], strict=True)
        ):
            (place := folder / split / f"class {y}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(x).save(place / f"{number}.png")


def write_wide(path: Path, rows: int = 10_000, features: int = 10**6, words: int = 300) -> None:
    """Like text: a few features are common, and most are rare."""
    random = np.random.default_rng(0)
    columns = (features ** random.random(rows * words)).astype(int).clip(max=features - 1)
    places = (np.arange(rows).repeat(words), columns)
    x = normalize(sparse.csr_matrix((np.ones(rows * words), places), (rows, features)).log1p())
    score = x @ random.normal(size=features)
    y = np.sign(score - np.median(score) + 0.2 * score.std() * random.normal(size=rows))
    dump_svmlight_file(x, y, str(path), zero_based=False)


def write_tall(path: Path) -> None:
    x, y = make_classification(100_000, 20, n_informative=10, flip_y=0.05, random_state=0)
    header = ",".join([*(f"f{n}" for n in range(20)), "label"])
    np.savetxt(path, np.c_[x / abs(x).max(0), y], "%.6g", ",", header=header, comments="")


def time_adding(site: Deployment, browser, name: str, path: Path) -> None:
    def on_the_page():
        page = browser.new_page()
        page.goto(f"{site.url}/data")
        page.set_input_files("[name=folder]" if path.is_dir() else "[name=file]", path, timeout=0)
        page.fill("[name=name]", f"{name}_page")
        page.click("#add button.primary")
        page.wait_for_selector(f"[data-remove={name}_page]", timeout=300_000)
        page.close()

    ways = {
        "data add": lambda: site.run("data", "add", name, path).check_returncode(),
        "client": lambda: site.client.add_dataset(name, path),
        "page": on_the_page,
    }
    for way, add in ways.items():
        started = time.perf_counter()
        add()
        print(f"{path.name}, {way}: {time.perf_counter() - started:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fashion_mnist", type=Path, help="holds its four IDX files")
    with (
        tempfile.TemporaryDirectory() as name,
        Deployment(folder := Path(name), quiet=True) as site,
        sync_playwright() as playwright,
    ):
        write_class_folders(parser.parse_args().fashion_mnist, folder / "fashion")
        shutil.make_archive(folder / "zipped", "zip", folder / "fashion")
        write_wide(folder / "wide.txt")
        write_tall(folder / "tall.csv")
        site.serve()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in map(folder.joinpath, ("fashion", "zipped.zip", "wide.txt", "tall.csv")):
            time_adding(site, browser, path.stem, path)
        browser.close()
        site.worker(slots=2)
        until(site.client.workers)
        for data in ("wide", "tall"):
            found = site.client.submit("primal_dual", [f"dataset={data}"]).wait().sensitivity()
            print(*answers.solver(found, *found.solvers))


if __name__ == "__main__":
    main()
