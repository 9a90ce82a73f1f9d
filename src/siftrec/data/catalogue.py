"""Named data sets, downloaded from their publishers on first use."""

import os
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from siftrec.common.console import note, progress_bars, warn
from siftrec.common.errors import SiftrecError
from siftrec.common.files import CACHE_VARIABLE, cache_folder, replacing

MIRROR_VARIABLE = "SIFTREC_MIRROR"
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Dataset:
    description: str
    address: str
    """The publisher's folder."""
    files: dict[str, str | None]
    """Each file's checksum, where one is known. Several files are a ready-made split."""
    terms: str
    citation: str
    member: str | None = None
    """The file to take from an archive that holds many."""
    aspects: tuple[str, str] | None = None
    """The file of aspect tuples that goes with it, and its checksum."""


GROUPLENS_TERMS = "For research. GroupLens's README for the data set has the conditions."
RESEARCH_TERMS = "Published for research. Ask the publisher before any other use."
MOVIELENS = "Harper and Konstan (2015), The MovieLens Datasets: History and Context."
DENOISING = "Wang et al. (2021), Denoising Implicit Feedback for Recommendation."
AMAZON = "He and McAuley (2016), Ups and Downs."


def _movielens(name: str, description: str, md5: str, member: str) -> Dataset:
    address = "https://files.grouplens.org/datasets/movielens/"
    files: dict[str, str | None] = {f"{name}.zip": f"md5:{md5}"}
    return Dataset(description, address, files, GROUPLENS_TERMS, MOVIELENS, f"{name}/{member}")


def _denoising(name: str, description: str, citation: str) -> Dataset:
    return Dataset(
        description,
        "https://raw.githubusercontent.com/WenjieWWJ/DenoisingRec/"
        f"451779a201d2b7b9f4929d35b791caf53f94b5f4/data/{name}/",
        {f"{name}.{part}": None for part in ("train.rating", "valid.rating", "test.negative")},
        RESEARCH_TERMS,
        citation,
    )


def _amazon(category: str, sha256: str | None = None) -> Dataset:
    return Dataset(
        f"Amazon 2014 reviews of {category.replace('_', ' ')}, 5-core, with text and times",
        "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/",
        {f"reviews_{category}_5.json.gz": sha256},
        RESEARCH_TERMS,
        AMAZON,
    )


DATASETS = {
    "ml-100k": _movielens(
        "ml-100k",
        "MovieLens 100K ratings, with times",
        "0e33842e24a9c977be4e0107933c0723",
        "u.data",
    ),
    "ml-1m": _movielens(
        "ml-1m",
        "MovieLens 1M ratings, with times",
        "c4d9eecfca2ab87c1945afe126590906",
        "ratings.dat",
    ),
    "denoising-ml100k": Dataset(
        "The denoising benchmark's split of MovieLens 100K",
        "https://raw.githubusercontent.com/bachml/EvalDenoisingRec/"
        "a36a902473aa0869c2f36c2ac289c64d47123696/data/ml100k/",
        {
            "ml100k.train.rating": (
                "cc83282c0c3dd2e6e01359cea1f44fa0c10048a87a394c80fe1499f2bc7e8717"
            ),
            "ml100k.valid.rating": (
                "dfa7eb1aad8ab4e0ed6de2952407e7c8f2ca0e452ca400ecd549c228fc464924"
            ),
            "ml100k.test.negative": (
                "b6ef56ff61d6d79e27f1f08fda63c83cad72624d5ef7bddd388e165b57bf5551"
            ),
        },
        GROUPLENS_TERMS,
        f"{MOVIELENS} Split by Wang et al. (2022).",
    ),
    "denoising-adressa": _denoising(
        "adressa",
        "The denoising benchmark's split of Adressa news clicks",
        f"Gulla et al. (2017), The Adressa Dataset for News Recommendation. Split by {DENOISING}",
    ),
    "denoising-yelp": _denoising(
        "yelp", "The denoising benchmark's split of Yelp ratings", DENOISING
    ),
    "amazon-instruments": _amazon(
        "Musical_Instruments", "03f9cc27ae13a454cb4ea6cb620fb10546cc1194ef921441d1c5f34addff2748"
    ),
    "amazon-office": _amazon("Office_Products"),
    "amazon-digital-music": _amazon("Digital_Music"),
    "amazon-tools": _amazon("Tools_and_Home_Improvement"),
    "amazon-home": _amazon("Home_and_Kitchen"),
    "amazon-toys": Dataset(
        "Amazon 2014 ratings of Toys and Games, 5-core, with times and aspect tuples",
        "https://static.preferred.ai/cornac/datasets/amazon_toy/",
        {"rating.zip": "1438e5bd1bd10b437b1c3e4d974a8b356802a8091ac856851286bf53fedeb28d"},
        RESEARCH_TERMS,
        f"{AMAZON} Prepared by Preferred.AI.",
        aspects=(
            "sentiment.zip",
            "53610567b90a7db20015e5694e844b6447517acb0844dd334a3d19e0c5a3bb64",
        ),
    ),
}


def fetch(name: str) -> Path:
    """Return the data set's cached file or folder, and download it if it is missing or damaged."""
    dataset = DATASETS[name]
    warn(f"{name}: {dataset.description}.\nTerms: {dataset.terms}\nCite: {dataset.citation}")
    paths = [_retrieve(name, file, checksum) for file, checksum in dataset.files.items()]
    if dataset.member:
        return _extract(paths[0], dataset.member)
    return paths[0] if len(paths) == 1 else paths[0].parent


def fetch_aspects(name: str) -> Path | None:
    """Return the data set's file of aspect tuples, if it has one."""
    aspects = DATASETS[name].aspects
    return _retrieve(name, *aspects) if aspects else None


def _retrieve(name: str, file: str, checksum: str | None) -> Path:
    """Download a file with pooch, which caches it only if it is complete and its checksum fits."""
    import pooch
    import requests

    mirror = os.environ.get(MIRROR_VARIABLE)
    url = (f"{mirror.rstrip('/')}/{name}/" if mirror else DATASETS[name].address) + file
    path = cache_folder() / name / file
    cure = f"Try again, set {MIRROR_VARIABLE}, or save the file yourself as {path}."
    cache = pooch.Pooch(path.parent, "", {path.name: checksum}, {path.name: url})
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")
    try:
        return Path(cache.fetch(path.name, downloader=_download))
    except requests.HTTPError as error:
        raise SiftrecError(f"The download failed ({error}). {cure}") from None
    except requests.exceptions.ChunkedEncodingError:
        raise SiftrecError(f"The download of {url} was cut off. {cure}") from None
    except requests.RequestException:
        raise SiftrecError(f"Cannot reach {url}. Check the network. {cure}") from None
    except ValueError:
        raise SiftrecError(
            f"{url} does not match its checksum, so it was not kept. {cure}"
        ) from None
    except OSError as error:
        raise SiftrecError(
            f"Cannot write to {path.parent} ({error}). Set {CACHE_VARIABLE} to another folder."
        ) from None
    finally:
        logger.setLevel(level)


def _download(url: str, draft: str, _cache: object) -> None:
    """Replace pooch's downloader, so that progress is shown as in the rest of siftrec."""
    import requests

    note(f"Downloading {url}")
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        with progress_bars() as bars, Path(draft).open("wb") as file:
            bar = bars.add_task(url.rpartition("/")[2], total=size)
            for piece in response.iter_content(1 << 16):
                file.write(piece)
                bars.update(bar, completed=response.raw.tell())


def _extract(archive: Path, member: str) -> Path:
    path = archive.with_name(Path(member).name)
    with ZipFile(archive) as packed:
        content = packed.read(member)
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path
