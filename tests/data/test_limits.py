import gzip
import subprocess
import sys
import zipfile

import pytest
from openpyxl import Workbook

from siftrec.common import memory
from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.loading import load


def test_too_many_rows(log, load_text, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 29)
    with pytest.raises(SiftrecError, match="limit of 29 rows"):
        load(log)
    with pytest.raises(SiftrecError, match="limit of 29 rows"):
        load_text(log.to_csv())


def test_the_longest_line(log, load_text):
    start, line = log.assign(text="").to_csv(index=False), "u9,i9,1,1,".ljust(limits.MAX_LINE, "x")
    assert "u9" in load_text(start + line).user_ids
    with pytest.raises(SiftrecError, match="line longer than the limit of 1,000,000"):
        load_text(start + line + "x")


@pytest.mark.parametrize("packing", ["gzip", "zip"])
def test_an_archive_that_unpacks_to_too_much(packing, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANY_EXPANSION_UP_TO", 10**6)
    path, text = tmp_path / "log", b"user,item\n" + b"u,i\n" * 10**6
    if packing == "gzip":
        path.write_bytes(gzip.compress(text))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("log.csv", text)
    with pytest.raises(SiftrecError, match="unpacks to more than 1 MB"):
        load(path)


def test_rows_that_do_not_fit_in_memory(log, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 100)
    with pytest.raises(SiftrecError, match="30 rows or more, too many for"):
        load(log)


def test_a_workbook_with_a_cell_in_its_far_corner(tmp_path):
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "user"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(SiftrecError, match="every used row and column"):
        load(tmp_path / "book.xlsx")


def test_options_import_nothing_heavy():
    code = "import sys, siftrec.data.options; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pyarrow", "scipy"} & set(modules)
