"""The rows of a SQL query, through SQLAlchemy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from siftrec.common.errors import SiftrecError
from siftrec.common.text import without_passwords
from siftrec.data.tables.frames import read_frame
from siftrec.data.tables.table import Sheet

ROWS_AT_ONCE = 200_000
INSTALL = (
    'Install siftrec with its extra, as in `pip install ".[sql]"`, or that database\'s driver.'
)


def is_url(data: Any) -> bool:
    return isinstance(data, str) and re.match(r"[A-Za-z][\w+]+://", data) is not None


@dataclass(frozen=True)
class DatabaseQuery:
    url: str = field(repr=False)
    text: str

    @property
    def name(self) -> str:
        return PurePosixPath(without_passwords(self.url).partition("?")[0].rpartition("@")[2]).stem

    def sheets(self) -> Iterator[tuple[Sheet, int]]:
        """Yield batches of rows, each with the number of rows before it. Nothing is committed."""
        import pandas as pd
        from sqlalchemy import NullPool, create_engine, exc

        source, before, url = f"the query of {self.name}", 0, self._parse_url()
        options = {"stream_results": True, "no_parameters": True, "postgresql_readonly": True}
        try:
            engine = create_engine(url, poolclass=NullPool, execution_options=options)
            with engine.connect() as connection:
                if url.get_backend_name() == "sqlite":  # It commits a DROP by itself.
                    connection.exec_driver_sql("PRAGMA query_only = ON")
                result = connection.exec_driver_sql(self.text.strip().rstrip(";"))
                for rows in result.partitions(ROWS_AT_ONCE):
                    # As objects, or pandas would round long integer ids beside a NULL.
                    frame = pd.DataFrame(rows, columns=[*result.keys()], dtype=object)
                    yield read_frame(frame, source), before
                    before += len(rows)
        except (ImportError, exc.NoSuchModuleError) as error:
            raise SiftrecError(f"Cannot open {url.drivername} ({error}). {INSTALL}") from None
        except SiftrecError:
            raise
        except (exc.SQLAlchemyError, ValueError) as error:
            cause = " ".join(str(getattr(error, "orig", None) or error).split())
            raise SiftrecError(f"The query of {self.name} failed: {cause}") from None

    def _parse_url(self) -> Any:
        from sqlalchemy import exc, make_url

        try:
            url = make_url(re.sub("^postgres(ql)?:", "postgresql+psycopg:", self.url))
        except (exc.ArgumentError, ValueError):
            url = None
        # Part of such a password would be taken for the host, and so be shown and sent to DNS.
        if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
            raise SiftrecError(
                "The database's URL cannot be read. Write it as postgresql://USER@HOST:PORT/NAME. "
                "In a password, write @ as %40 and / as %2F, or set PGPASSWORD instead."
            )
        if url.drivername == "sqlite" and not Path(url.database or "").is_file():
            raise SiftrecError(f"No such database file: {url.database}.")  # SQLite would make one.
        return url
