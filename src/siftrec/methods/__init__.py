"""Ways to train a model, one to a file."""

from siftrec.core.component import Registry
from siftrec.core.method import ERM, Method
from siftrec.methods.bod import BOD
from siftrec.methods.cf_none import CFNone
from siftrec.methods.cf_rand import CFRand
from siftrec.methods.cf_searched import CFHard, CFSoft
from siftrec.methods.clean_only import CleanOnly
from siftrec.methods.dcf import DCF
from siftrec.methods.deca import DeCA
from siftrec.methods.decap import DeCAp
from siftrec.methods.pld import PLD
from siftrec.methods.rce import RCE
from siftrec.methods.sgdl import SGDL
from siftrec.methods.tce import TCE
from siftrec.methods.udt import UDT
from siftrec.methods.weighted import Weighted

DENOISERS = [RCE, TCE, DeCA, DeCAp, DCF, UDT, PLD, BOD, SGDL]
COUNTERFACTUALS = [CFHard, CFSoft, CFRand, CFNone]

METHODS = Registry("method", Method, [ERM, *DENOISERS, *COUNTERFACTUALS, CleanOnly, Weighted])
