"""How a reader has asked to see a sweep."""

from typing import Annotated

from pydantic import BaseModel, Field

from tsgd_sweep.analysis.results import Results
from tsgd_sweep.analysis.slices import Slice, slice_along, values_of
from tsgd_sweep.contract.metrics import Summary
from tsgd_sweep.contract.parameters import Params
from tsgd_sweep.errors import InvalidInput

Hold = Annotated[str, Field(pattern=r"^.+:[0-9]{1,6}$")]


class View(BaseModel, frozen=True):
    summary: Summary | None = Field(default=None, description="Default: the sweep's")
    smooth: bool = Field(default=False, description="Draw curves as moving averages")
    seeds: bool = Field(default=False, description="Draw each seed's curve in place of the band")
    hold: tuple[Hold, ...] = Field(
        default=(), description="NAME:N holds a grid's parameter at its value number N, from 0"
    )

    def held(self, results: Results) -> Params:
        held = {}
        for name, _, place in (entry.rpartition(":") for entry in self.hold):
            if name not in results.spec.swept or int(place) >= len(values_of(results, name)):
                raise InvalidInput(
                    "hold", "expected a swept parameter, and one of its values' numbers."
                )
            held[name] = values_of(results, name)[int(place)]
        return held

    def along(self, results: Results, parameter: str | None) -> Slice:
        return slice_along(results, parameter, self.held(results))
