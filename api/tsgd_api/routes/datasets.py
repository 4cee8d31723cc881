"""Data sets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import FileResponse
from pydantic import Field

from tsgd_api.routes.inputs import UPLOAD, Limit, Offset, Service, Upload
from tsgd_sweep.contract.datasets import DatasetView, Digest, ReadOptions
from tsgd_sweep.contract.metrics import Name
from tsgd_sweep.contract.views import Page
from tsgd_sweep.data.formats.reading import read
from tsgd_sweep.data.names import check_name
from tsgd_sweep.service.data_supply import remove_dataset

router = APIRouter(tags=["Data sets"])


class Adding(ReadOptions):
    file: Name = Field(default="body", description="What messages are to call the file")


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
    """Add or replace one. The body is a zip or tarball of class folders, an .npz, a CSV or LIBSVM
    file, CIFAR's tarball, or a zip of IDX files."""
    return service.datasets.add(checked, read(upload, options, name=options.file), options.target)


@router.delete("/datasets/{name}", status_code=204)
def delete_dataset(name: str, service: Service) -> None:
    """Remove one that no unended sweep uses."""
    remove_dataset(service.database, service.datasets, name)


@router.get("/datasets/files/{digest}", response_class=FileResponse)
def get_dataset_file(digest: Digest, service: Service) -> FileResponse:
    """An added data set's arrays, as workers fetch them."""
    return FileResponse(service.datasets.file(digest))
