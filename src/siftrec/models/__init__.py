"""The models, one to a file."""

from siftrec.common.component import Registry
from siftrec.learned.model import Model, Solved
from siftrec.learned.models.a2cf import A2CF
from siftrec.learned.models.bpr import BPR
from siftrec.learned.models.cdae import CDAE
from siftrec.learned.models.cf2 import CF2A, CF2AT, CF2H, CF2P
from siftrec.learned.models.efm import EFM
from siftrec.learned.models.efm_ratings import EFMRatings
from siftrec.learned.models.gmf import GMF
from siftrec.learned.models.lightgcn import LightGCN
from siftrec.learned.models.mpcn import MPCN
from siftrec.learned.models.neumf import NeuMF
from siftrec.models.auto import Auto
from siftrec.models.ease import EASE
from siftrec.models.itemknn import ItemKNN
from siftrec.models.popularity import Popularity
from siftrec.models.profiles import Profiles
from siftrec.models.recent import Recent
from siftrec.models.repeat import Repeat
from siftrec.models.svd import SVD

YARDSTICKS: tuple[type[Solved], ...] = (Popularity, Recent, ItemKNN, EASE)
"""The simple models that a learned one has to beat."""

REVIEW_MODELS: tuple[type[Model], ...] = (
    EFM,
    EFMRatings,
    A2CF,
    MPCN,
    CF2P,
    CF2A,
    CF2H,
    CF2AT,
    Profiles,
)
"""The models that need reviews."""

MODELS = Registry(
    "model",
    Model,
    [GMF, NeuMF, CDAE, LightGCN, BPR, *REVIEW_MODELS, *YARDSTICKS, SVD, Repeat, Auto],
)
