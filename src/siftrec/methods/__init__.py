"""Ways to train a model, one to a file."""

from siftrec.core.component import Registry
from siftrec.core.method import ERM, Method
from siftrec.methods.rce import RCE
from siftrec.methods.tce import TCE

METHODS = Registry("method", Method, [ERM, RCE, TCE])
