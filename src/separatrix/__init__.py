"""How well two classes can be separated, with proof, and the classifier that gets there.

The names in `__all__` are the public interface. They load on first use, because Numba and
scikit-learn are slow to import and most programs need only one of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from separatrix import methods as methods
    from separatrix import plot as plot
    from separatrix.certificates.format import Certificate as Certificate
    from separatrix.certificates.format import load_certificate as load_certificate
    from separatrix.certificates.verification import verify as verify
    from separatrix.classic.risk import vc_bound as vc_bound
    from separatrix.classic.simulated import simulated_example as simulated_example
    from separatrix.depth import halfspace_depth as halfspace_depth
    from separatrix.depth import regression_depth as regression_depth
    from separatrix.errors import CertificateError as CertificateError
    from separatrix.errors import InputError as InputError
    from separatrix.errors import Interrupted as Interrupted
    from separatrix.estimators.loading import load_model as load_model
    from separatrix.estimators.min_error import MinErrorClassifier as MinErrorClassifier
    from separatrix.estimators.tuned import TunedKernelLogistic as TunedKernelLogistic
    from separatrix.estimators.tuned import TunedSVC as TunedSVC
    from separatrix.fewest import min_errors as min_errors
    from separatrix.fewest import min_overlap as min_overlap
    from separatrix.kernel.decision import bayes_rule as bayes_rule
    from separatrix.kernel.decision import ckl as ckl
    from separatrix.kernel.decision import gckl as gckl
    from separatrix.results import ErrorBounds as ErrorBounds
    from separatrix.separation.check import check_separation as check_separation
    from separatrix.separation.result import Separation as Separation

__version__ = "0.1.0"

_HOMES = {
    "Certificate": "certificates.format",
    "CertificateError": "errors",
    "ErrorBounds": "results",
    "InputError": "errors",
    "Interrupted": "errors",
    "MinErrorClassifier": "estimators.min_error",
    "Separation": "separation.result",
    "TunedKernelLogistic": "estimators.tuned",
    "TunedSVC": "estimators.tuned",
    "bayes_rule": "kernel.decision",
    "check_separation": "separation.check",
    "ckl": "kernel.decision",
    "gckl": "kernel.decision",
    "halfspace_depth": "depth",
    "load_certificate": "certificates.format",
    "load_model": "estimators.loading",
    "min_errors": "fewest",
    "min_overlap": "fewest",
    "regression_depth": "depth",
    "simulated_example": "classic.simulated",
    "vc_bound": "classic.risk",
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
