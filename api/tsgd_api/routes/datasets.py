"""Data sets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import FileResponse
from pydantic import Field

from tsgd_api.routes.inputs import UPLOAD, Limit, Offset, Service, Upload
from tsgd_sweep.contract.datasets import DatasetPreview, DatasetView, Digest, ReadOptions
from tsgd_sweep.contract.metrics import Name
from tsgd_sweep.contract.views import Page
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.names import check_name
from tsgd_sweep.data.preview import preview
from tsgd_sweep.service.data_supply import remove_dataset

router = APIRouter(tags=["Data sets"])


class Reading(ReadOptions):
    file: Name = Field(default="body", description="What messages are to call the file")


class Adding(Reading):
    replace: bool = Field(default=False, description="Whether other data of this name may go")


@router.get("/datasets")
def list_datasets(service: Service, limit: Limit = 100, offset: Offset = 0) -> Page[DatasetView]:
    """Added and standard data sets."""
    return Page.of(service.datasets.described(), limit, offset)


@router.put("/datasets/{name}", **UPLOAD)
def add_dataset(
    checked: Annotated[str, Depends(check_name)],
    options: Annotated[Adding, Query()],
    upload: Upload,
    service: Service,
) -> DatasetView:
    """Add one. The body is a zip or tarball of class folders, an .npz, a CSV, Excel, Parquet or
    LIBSVM file, CIFAR's tarball, or a zip of IDX files. If other data has the name, the reply is
    409 unless `replace` is given."""
    raw = read(upload, options, name=options.file)
    return service.datasets.admit(checked, raw, options.target, options.replace)


@router.post("/dataset-previews", **UPLOAD)
def preview_dataset(options: Annotated[Reading, Query()], upload: Upload) -> DatasetPreview:
    """How the same body would be understood: each column's role, type and first values, and any
    question that an option must settle. Nothing is stored."""
    return preview(lambda: read(upload, options, name=options.file), options.target)[0]


@router.delete("/datasets/{name}", status_code=204)
def delete_dataset(name: str, service: Service) -> None:
    """Remove one that no unended sweep uses."""
    remove_dataset(service.database, service.datasets, name)


@router.get("/datasets/files/{digest}", response_class=FileResponse)
def get_dataset_file(digest: Digest, service: Service) -> FileResponse:
    """An added data set's arrays, as workers fetch them."""
    return FileResponse(service.datasets.file(digest))
