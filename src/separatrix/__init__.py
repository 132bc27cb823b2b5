"""How well two classes can be separated, with proof, and the classifier that gets there.

The names in `__all__` are the public interface. They load on first use, because Numba and
scikit-learn are slow to import and most programs need only one of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from separatrix.core import released as _released
from separatrix.core.version import __version__ as __version__

if TYPE_CHECKING:
    from separatrix import methods as methods
    from separatrix import plot as plot
    from separatrix.api.curve import error_curve as error_curve
    from separatrix.api.depth import Depth as Depth
    from separatrix.api.depth import halfspace_depth as halfspace_depth
    from separatrix.api.depth import regression_depth as regression_depth
    from separatrix.api.estimators.firth import FirthLogisticRegression as FirthLogisticRegression
    from separatrix.api.estimators.loading import load_model as load_model
    from separatrix.api.estimators.min_error import MinErrorClassifier as MinErrorClassifier
    from separatrix.api.estimators.scorecard import ScorecardClassifier as ScorecardClassifier
    from separatrix.api.estimators.tuned import TunedKernelLogistic as TunedKernelLogistic
    from separatrix.api.estimators.tuned import TunedSVC as TunedSVC
    from separatrix.api.fewest import min_errors as min_errors
    from separatrix.api.fewest import min_overlap as min_overlap
    from separatrix.api.regression.regress import regress as regress
    from separatrix.api.regression.result import Regression as Regression
    from separatrix.api.results import ErrorBounds as ErrorBounds
    from separatrix.api.separation.check import check_separation as check_separation
    from separatrix.api.separation.result import Separation as Separation
    from separatrix.certificates.format import Certificate as Certificate
    from separatrix.certificates.format import load_certificate as load_certificate
    from separatrix.certificates.verification import verify as verify
    from separatrix.certificates.verified import Verified as Verified
    from separatrix.core.errors import CertificateError as CertificateError
    from separatrix.core.errors import InputError as InputError
    from separatrix.core.errors import Interrupted as Interrupted
    from separatrix.solvers.kernel.decision import bayes_rule as bayes_rule
    from separatrix.solvers.kernel.decision import ckl as ckl
    from separatrix.solvers.kernel.decision import gckl as gckl
    from separatrix.solvers.paper.risk import vc_bound as vc_bound
    from separatrix.solvers.paper.simulated import simulated_example as simulated_example

_released.install()

_HOMES = {
    "Certificate": "certificates.format",
    "CertificateError": "core.errors",
    "Depth": "api.depth",
    "ErrorBounds": "api.results",
    "FirthLogisticRegression": "api.estimators.firth",
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "MinErrorClassifier": "api.estimators.min_error",
    "Regression": "api.regression.result",
    "ScorecardClassifier": "api.estimators.scorecard",
    "Separation": "api.separation.result",
    "TunedKernelLogistic": "api.estimators.tuned",
    "TunedSVC": "api.estimators.tuned",
    "Verified": "certificates.verified",
    "bayes_rule": "solvers.kernel.decision",
    "check_separation": "api.separation.check",
    "ckl": "solvers.kernel.decision",
    "error_curve": "api.curve",
    "gckl": "solvers.kernel.decision",
    "halfspace_depth": "api.depth",
    "load_certificate": "certificates.format",
    "load_model": "api.estimators.loading",
    "min_errors": "api.fewest",
    "min_overlap": "api.fewest",
    "regress": "api.regression.regress",
    "regression_depth": "api.depth",
    "simulated_example": "solvers.paper.simulated",
    "vc_bound": "solvers.paper.risk",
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
