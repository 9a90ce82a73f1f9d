"""SQL queries, against a PostgreSQL that the tests start, and SQLite."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest
import sqlalchemy

import siftrec
from siftrec import SiftrecError
from siftrec.data.logs import database

PASSWORD = "s3cret/w@rd"
EVERYTHING = "SELECT * FROM events"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def server(program):
    """The server's URL, with a password. PostgreSQL refuses to run as root."""
    folders = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
    initdb, pg_ctl = (program(name, os.pathsep.join(folders)) for name in ("initdb", "pg_ctl"))
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        run(initdb, "data", "--username=shop", "--pwfile=password", "--auth=scram-sha-256", "-N")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        run(pg_ctl, "start", "-D", "data", "-l", "log", "-o", options)
        yield f"postgresql://shop:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        run(pg_ctl, "stop", "-D", "data", "-m", "immediate")


@pytest.fixture
def url(server, log):
    engine = sqlalchemy.create_engine(server.replace("postgresql", "postgresql+psycopg"))
    rows = log.assign(time=pd.to_datetime(log.time, unit="s", utc=True))
    rows.to_sql("events", engine, if_exists="replace", index=False)
    engine.dispose()
    return server


def test_a_query_gives_the_split_of_its_rows(url, log, rows_of, monkeypatch):
    monkeypatch.setattr(database, "ROWS_AT_ONCE", 7)
    query = """SELECT "user", item, rating::numeric, time, '{}'::jsonb AS tags FROM events
               WHERE item LIKE 'i%' AND item <> ':x';"""
    assert rows_of(siftrec.load(url, query=query)) == rows_of(siftrec.load(log))


def test_long_ids_stay_exact_beside_a_null(url):
    query = """SELECT NULLIF(9007199254740993 + n / 5, 9007199254740995) AS user_id,
               md5((n % 7)::text)::uuid AS item_id FROM generate_series(0, 14) n"""
    split = siftrec.load(url, query=query)
    assert split.user_ids.tolist() == [9007199254740993, 9007199254740994]
    assert "cfcd2084-95d5-65ef-66e7-dff9f98764da" in split.item_ids


def test_a_query_changes_nothing(url):
    with pytest.raises(SiftrecError, match="The query of postgres failed"):
        siftrec.load(url, query="WITH gone AS (DELETE FROM events RETURNING *) SELECT * FROM gone")
    assert siftrec.inspect(url, query=EVERYTHING)["interactions"] == 30


def test_the_password_reaches_no_file_or_message(url, run, tmp_path):
    Path("study.toml").write_text(f'data = "{url}"\nquery = "{EVERYTHING}"\nmodels = "popularity"')
    query, closed = ("--query", EVERYTHING), f"shop:s3cret@127.0.0.1:{free_port()}/shop"
    results = [
        run("fit", url, *query, "--model", "ease", "--out", "shop.siftrec"),
        run("bench", url, *query, "--model", "popularity", "--jobs", 1, "--out", "study"),
        run("bench", "study.toml", "--jobs", 1, "--out", "from-file"),
        run("inspect", url, "--query", "SELECT * FROM nothing"),
        run("inspect", url.replace("%2F", "x"), *query),
        run("inspect", url.replace("%2F", "/").replace("%40", "@"), *query),
        run("inspect", f"postgresql://{closed}", *query),
        run("inspect", f"postgersql://{closed}", *query),
        run("inspect", f"postgresql:/{closed}"),
        run("inspect", url),
        run("recommend", url),
        run("recommend", "shop.siftrec", url),
    ]
    siftrec.bench(url, "from-python", query=EVERYTHING, models="popularity", jobs=1)
    assert [result.code for result in results] == [0] * 3 + [2] * 9
    Path("study.toml").unlink()
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in content for content in written)
    assert not any("s3cret" in result.out + result.err for result in results)
    assert "postgresql://shop:***@127.0.0.1" in Path("study/manifest.json").read_text()
    assert Path("shop.siftrec").stat().st_mode & 0o077 == 0


def test_sqlite(log, rows_of, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        log.to_sql("events", connection, index=False)
    split = siftrec.load(f"sqlite:///{tmp_path}/shop.db", query=EVERYTHING)
    assert (split.name, rows_of(split)) == ("shop", rows_of(siftrec.load(log)))
    with pytest.raises(SiftrecError, match="readonly"):
        siftrec.load(f"sqlite:///{tmp_path}/shop.db", query="DROP TABLE events")
    with pytest.raises(SiftrecError, match="No such database file"):
        siftrec.load(f"sqlite:///{tmp_path}/other.db", query=EVERYTHING)
