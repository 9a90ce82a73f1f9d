"""Ways to train a model, one to a file."""

from siftrec.common.component import Registry
from siftrec.learned.method import ERM, Method
from siftrec.learned.methods.bod import BOD
from siftrec.learned.methods.cf_none import CFNone
from siftrec.learned.methods.cf_rand import CFRand
from siftrec.learned.methods.cf_searched import CFHard, CFSoft
from siftrec.learned.methods.clean_only import CleanOnly
from siftrec.learned.methods.dcf import DCF
from siftrec.learned.methods.deca import DeCA
from siftrec.learned.methods.decap import DeCAp
from siftrec.learned.methods.pld import PLD
from siftrec.learned.methods.rce import RCE
from siftrec.learned.methods.sgdl import SGDL
from siftrec.learned.methods.tce import TCE
from siftrec.learned.methods.udt import UDT
from siftrec.learned.methods.weighted import Weighted

DENOISERS = [RCE, TCE, DeCA, DeCAp, DCF, UDT, PLD, BOD, SGDL]
COUNTERFACTUALS = [CFHard, CFSoft, CFRand, CFNone]

METHODS = Registry("method", Method, [ERM, *DENOISERS, *COUNTERFACTUALS, CleanOnly, Weighted])
