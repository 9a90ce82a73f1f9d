"""The models, one to a file."""

from siftrec.core.component import Registry
from siftrec.core.model import Model, Solved
from siftrec.models.bpr import BPR
from siftrec.models.cdae import CDAE
from siftrec.models.ease import EASE
from siftrec.models.gmf import GMF
from siftrec.models.itemknn import ItemKNN
from siftrec.models.lightgcn import LightGCN
from siftrec.models.neumf import NeuMF
from siftrec.models.popularity import Popularity
from siftrec.models.recent import Recent

YARDSTICKS: tuple[type[Solved], ...] = (Popularity, Recent, ItemKNN, EASE)
"""The simple models that a learned one has to beat."""

MODELS = Registry("model", Model, [GMF, NeuMF, CDAE, LightGCN, BPR, *YARDSTICKS])
