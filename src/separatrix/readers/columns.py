"""The type of a file's column: numbers, dates, categories or text.

What could be taken in two ways stays text, with the reason. It is refused only if it is used.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError, option
from separatrix.core.text import cell_text, fold, listing, text_order, tidy
from separatrix.readers import dates
from separatrix.readers.cells import Cells
from separatrix.readers.missing import NO_VALUE, USUAL, Gaps
from separatrix.readers.numbers import plain_characters, plain_numbers, written_numbers
from separatrix.table.limits import LEVELS
from separatrix.table.written import looks_numeric, matching

_GENOTYPE = re.compile(r"(([a-z])[/|]?\2[ /]?)+")  # as in Aa, which differs from AA by its case alone
_DURATION = r"^-?\d+ days?( \d\d:\d\d:\d\d(\.\d+)?)?$"


class Converter:
    """One column of a file. Each public method gives values that pandas takes."""

    def __init__(self, table: Cells, column: int, gaps: Gaps, decimal: str | None) -> None:
        self.table, self.column, self.gaps, self.decimal = table, column, gaps, decimal
        self.name, self.cells = table.names[column], table.columns[column]
        self.labels = table.value_labels.get(self.name, {})
        self.ignores_case = False  # whether spellings that differ in letter case were one level
        self.missing_word: str | None = None  # a usual word for a gap, which might have been a level

    def natural(self, *, are_labels: bool = False) -> Any:
        """What the column plainly is. Class labels such as 01 and 02 stay as they are written."""
        if self.name in self.table.refusals:
            return self.as_written()
        try:
            if (labelled := self._labelled()) is not None:
                return labelled
            if pa.types.is_dictionary(self.cells.type):
                return self.categories(merge=True)
            values = self.measurements()
            if values is None:
                return self._merged(self._level_texts()).to_pandas()
            return self._padded_labels(values) if are_labels else values
        except InputError as error:
            self.table.refusals[self.name] = str(error)
            return self.as_written()

    def as_written(self) -> Any:
        if pa.types.is_string(self.cells.type):
            texts = pc.utf8_trim_whitespace(self.cells)
            return pc.if_else(pc.equal(texts, ""), None, texts).to_pandas()
        texts = [self.table.text(self.column, row) or None for row in range(len(self.table))]
        return pa.array(texts, pa.string()).to_pandas()

    def categories(self, *, merge: bool = False) -> pd.Categorical:
        """Every spelling as a level, unless `merge`. They are in the file's own order, or else sorted."""
        if (labelled := self._labelled(always=True)) is not None:
            return labelled
        texts = self._level_texts()
        encoded = (
            (self._merged(texts) if merge else self._respelled(texts, tidy))
            .combine_chunks()
            .dictionary_encode()
        )
        rank: dict[str, int] = {}
        if is_declared := pa.types.is_dictionary(self.cells.type):
            for level in (level for chunk in self.cells.chunks for level in chunk.dictionary.to_pylist()):
                rank.setdefault(tidy(cell_text(level)), len(rank))
        levels = encoded.dictionary.to_pylist()
        return pd.Categorical.from_codes(encoded.indices.fill_null(-1).to_numpy(), levels).reorder_categories(
            sorted(levels, key=lambda level: (rank.get(level, len(rank)), text_order(level))),
            ordered=is_declared and self.cells.type.ordered,
        )

    def measurements(self) -> np.ndarray | None:
        """Numbers, dates or durations; or None if the cells are something else."""
        stored = self.cells.type
        if pa.types.is_date(stored) or pa.types.is_timestamp(stored):
            return dates.stored(self.table, self.column)
        if pa.types.is_duration(stored):
            return self.cells.to_numpy()
        if pa.types.is_floating(stored):
            return self._numbers(self.cells.to_numpy())
        if pa.types.is_integer(stored):
            return self._numbers(self.cells.cast(pa.float64(), safe=False).to_numpy())
        if pa.types.is_string(stored) and (values := plain_numbers(self.cells, self.decimal)) is not None:
            return self._numbers(values)
        texts = self._texts(self.gaps.words)
        if (values := plain_numbers(texts, self.decimal)) is not None:
            return self._numbers(values)
        distinct = pc.unique(texts).drop_null()
        if (moments := dates.written(self.table, self.column, texts, distinct)) is not None:
            return moments
        if matching(distinct, _DURATION).all():
            return pd.to_timedelta(texts.to_pandas()).to_numpy()
        if not all(map(looks_numeric, plain_characters(distinct[:20]).to_pylist())):
            return None
        values = written_numbers(texts, self.decimal)
        stray = np.flatnonzero(texts.is_valid().to_numpy() & np.isnan(values))
        if len(stray) and looks_numeric(self.table.text(self.column, stray[0])):
            raise InputError(
                f"{self.table.describe(self.column, stray[0])}, which does not fit the decimal mark of the "
                f"other numbers; write all of them one way, or name the mark with {option('decimal')}."
            )
        return None if len(stray) else self._numbers(values)

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        """With the codes for a missing value taken out, and as integers if all are whole."""
        labelled = [
            float(code)
            for code, label in self.labels.items()
            if label in self.gaps.named and looks_numeric(code)
        ]
        if codes := self.gaps.codes + labelled:
            values = np.where(np.isin(values, np.array(codes, values.dtype)), np.nan, values)
        if values.dtype == np.float64 and _are_whole(values[:100]) and _are_whole(values):
            return values.astype(np.int64)
        return values

    def _padded_labels(self, values: np.ndarray) -> Any:
        if not pa.types.is_string(self.cells.type):
            return values
        spellings = pc.unique(self._texts(self.gaps.words)).drop_null()[: LEVELS + 1].to_pylist()
        are_digits = all(re.fullmatch("[0-9]+", text) for text in spellings)
        is_padded = are_digits and any(text != str(int(text)) for text in spellings)
        return (
            self.categories()
            if is_padded and len(set(map(int, spellings))) == len(spellings) <= LEVELS
            else values
        )

    def _labelled(self, *, always: bool = False) -> pd.Categorical | None:
        """The labels in the order of their codes, if every value has one."""
        if not self.labels:
            return None
        distinct, names = pc.unique(self.cells).drop_null().sort(), level_names(self.labels)
        codes = [cell_text(code) for code in distinct.to_pylist()]
        absent = ("", *self.gaps.named)
        kept = [code for code in codes if code not in absent and self.labels.get(code) not in absent[1:]]
        if not all(code in names for code in kept):
            return None
        if not always and 10 <= sum(names[code] == code for code in kept) > len(kept) / 2:
            self.table.note(
                self.column, f"Read {self.name!r} as its codes, since its labels are mostly those numbers."
            )
            return None
        place = {code: at for at, code in enumerate(kept)}
        levels = np.array([*(place.get(code, -1) for code in codes), -1])
        positions = levels[pc.index_in(self.cells, distinct).fill_null(-1).to_numpy()]
        self.ignores_case = True
        self._note_levels([names[code] for code in kept])
        return pd.Categorical.from_codes(positions, [names[code] for code in kept], ordered=True)

    def _level_texts(self) -> pa.ChunkedArray:
        """The cells as levels. Where a format has its own mark for a missing value, NA is one of them."""
        usual = [] if self.table.has_nulls else self.gaps.usual
        spellings = pc.unique(self._texts(self.gaps.named))
        words = spellings.filter(pc.is_in(spellings, pa.array(USUAL))).to_pylist()
        self.missing_word = next((word for word in words if word in usual), None)
        self._note_levels([word for word in words if word not in usual])
        return self._texts(self.gaps.named + usual)

    def _note_levels(self, levels: Sequence[str]) -> None:
        if words := [level for level in levels if level in USUAL]:
            cure = f"if that stands for a missing value, name it in {option('na_values')}"
            self.table.note(self.column, f"Column {self.name!r} has {listing(words)} as a level; {cure}.")

    def _texts(self, absent: Sequence[str]) -> pa.ChunkedArray:
        """The trimmed cells, null where they have no value or hold one of the words `absent`."""
        try:
            texts = pc.utf8_trim_whitespace(self.cells.cast(pa.string()))
        except pa.ArrowException:
            raise InputError(
                f"Column {self.name!r} has the type {self.cells.type}, which is neither a number nor text; "
                "leave it out."
            ) from None
        labelled = [code for code, label in self.labels.items() if label in self.gaps.named]
        is_missing = pc.is_in(texts, pa.array([*NO_VALUE, *absent, *labelled]))
        if self.gaps.codes:  # -999 stands for -999.0 too
            is_missing = pc.or_(is_missing, np.isin(written_numbers(texts, None), self.gaps.codes))
        return pc.if_else(is_missing, None, texts)

    def _merged(self, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """With one spelling for each level. Letter case tells only genotypes apart."""
        spellings = pc.unique(texts).drop_null()[: 10 * LEVELS + 1].to_pylist()
        if len(spellings) > 10 * LEVELS:  # too many for a factor
            return texts
        cased = Counter(fold(text) for text in set(map(tidy, spellings)))
        shared = [key for key, count in cased.items() if count > 1]
        are_genotypes = bool(shared) and (
            (all(map(_GENOTYPE.fullmatch, shared)) and not all(s.isupper() or s.islower() for s in spellings))
            or (len(cased) == 1 and len(shared[0]) <= 2)
        )
        self.ignores_case = not are_genotypes
        if are_genotypes:
            self.table.note(
                self.column, f"In column {self.name!r}, letter case tells the levels apart, as in genotypes."
            )
        return self._respelled(texts, tidy if are_genotypes else fold)

    def _respelled(self, texts: pa.ChunkedArray, key: Any) -> pa.ChunkedArray:
        """Spellings with the same `key` become the commonest of them."""
        tally = pc.value_counts(texts.drop_null())
        spellings, variants = tally.field("values").to_pylist(), dict[str, list[str]]()
        for _, spelling in sorted(zip(-tally.field("counts").to_numpy(), spellings, strict=True)):
            variants.setdefault(key(spelling), []).append(tidy(spelling))
        if merged := next(
            (list(dict.fromkeys(group)) for group in variants.values() if len(set(group)) > 1), None
        ):
            self.table.note(
                self.column,
                f"In column {self.name!r}, spellings such as {listing(merged)} count as one label.",
            )
        chosen = [variants[key(spelling)][0] for spelling in spellings]
        if chosen == spellings:
            return texts
        return pa.array(chosen, pa.string()).take(pc.index_in(texts, tally.field("values")))


def level_names(labels: dict[str, str]) -> dict[str, str]:
    """For each labelled code, a name that no other has: its label, with the code if that is shared."""
    uses = Counter(map(fold, labels.values()))
    return {
        code: code if not label else label if uses[fold(label)] == 1 else f"{label} ({code})"
        for code, label in labels.items()
    }


def _are_whole(values: np.ndarray) -> bool:
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**53)).all())
