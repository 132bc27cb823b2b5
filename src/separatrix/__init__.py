"""How well two classes can be separated, with proof, and the classifier that gets there.

The names in `__all__` are the public interface. They load on first use, because Numba and
scikit-learn are slow to import and most programs need only one of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from separatrix.core.version import __version__ as __version__

if TYPE_CHECKING:
    from separatrix import methods as methods
    from separatrix import plot as plot
    from separatrix.certificates.format import Certificate as Certificate
    from separatrix.certificates.format import load_certificate as load_certificate
    from separatrix.certificates.verification import verify as verify
    from separatrix.certificates.verified import Verified as Verified
    from separatrix.classify.costs import bayes_rule as bayes_rule
    from separatrix.classify.costs import ckl as ckl
    from separatrix.classify.costs import gckl as gckl
    from separatrix.classify.loading import load_model as load_model
    from separatrix.core.errors import CertificateError as CertificateError
    from separatrix.core.errors import InputError as InputError
    from separatrix.core.errors import Interrupted as Interrupted
    from separatrix.fewest.classifier import MinErrorClassifier as MinErrorClassifier
    from separatrix.fewest.counts import min_errors as min_errors
    from separatrix.fewest.counts import min_overlap as min_overlap
    from separatrix.fewest.curve import error_curve as error_curve
    from separatrix.fewest.depth import Depth as Depth
    from separatrix.fewest.depth import halfspace_depth as halfspace_depth
    from separatrix.fewest.depth import regression_depth as regression_depth
    from separatrix.fewest.paper.risk import vc_bound as vc_bound
    from separatrix.fewest.paper.simulated import simulated_example as simulated_example
    from separatrix.fewest.results import ErrorBounds as ErrorBounds
    from separatrix.kernels.classifiers import TunedKernelLogistic as TunedKernelLogistic
    from separatrix.kernels.classifiers import TunedSVC as TunedSVC
    from separatrix.regression.classifier import FirthLogisticRegression as FirthLogisticRegression
    from separatrix.regression.regress import regress as regress
    from separatrix.regression.result import Regression as Regression
    from separatrix.scorecards.classifier import ScorecardClassifier as ScorecardClassifier
    from separatrix.separation.check import check_separation as check_separation
    from separatrix.separation.result import Separation as Separation

_HOMES = {
    "Certificate": "certificates.format",
    "CertificateError": "core.errors",
    "Depth": "fewest.depth",
    "ErrorBounds": "fewest.results",
    "FirthLogisticRegression": "regression.classifier",
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "MinErrorClassifier": "fewest.classifier",
    "Regression": "regression.result",
    "ScorecardClassifier": "scorecards.classifier",
    "Separation": "separation.result",
    "TunedKernelLogistic": "kernels.classifiers",
    "TunedSVC": "kernels.classifiers",
    "Verified": "certificates.verified",
    "bayes_rule": "classify.costs",
    "check_separation": "separation.check",
    "ckl": "classify.costs",
    "error_curve": "fewest.curve",
    "gckl": "classify.costs",
    "halfspace_depth": "fewest.depth",
    "load_certificate": "certificates.format",
    "load_model": "classify.loading",
    "min_errors": "fewest.counts",
    "min_overlap": "fewest.counts",
    "regress": "regression.regress",
    "regression_depth": "fewest.depth",
    "simulated_example": "fewest.paper.simulated",
    "vc_bound": "fewest.paper.risk",
    "verify": "certificates.verification",
}
__all__ = sorted([*_HOMES, "methods", "plot"])


def __getattr__(name: str) -> Any:
    if name in ("methods", "plot"):
        return import_module(f"separatrix.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'separatrix' has no attribute {name!r}")
    return getattr(import_module(f"separatrix.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
