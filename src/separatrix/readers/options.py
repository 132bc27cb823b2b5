"""How a file is to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, get_args

if TYPE_CHECKING:
    from separatrix.readers.cells import Cells

Format = Literal["csv", "excel", "parquet", "stata", "spss", "por", "sas", "xport", "svmlight"]
FORMATS = get_args(Format)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The parameters of `read_table`, and some that only the commands need."""

    format: Format | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    header_rows: int | None = None
    sheet: str | None = None
    na_values: Sequence[str] | None = None  # a word or a code; or COLUMN=WORD, for one column
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id: str | None = None
    target: str | None = None
    model_levels: Mapping[str, Sequence[str]] = field(default_factory=dict)  # never taken for a missing value
    model_id: str | None = None  # the id, if the file has it and no other is named
    features: Sequence[str] = ()  # of an SVMlight file, whose columns are not in the frame
    exclude: Sequence[str] = ()
    keep_cells: bool = False  # as they were written

    is_for_model: bool = False  # whose file had columns that this one may lack

    # Stored files of earlier releases override these two.
    shows_hidden_cells: ClassVar[bool] = True  # a workbook's errors, and the values of merged cells

    def prepare(self, table: "Cells") -> None:
        """Change the cells before they are typed."""
