"""How well two classes can be separated, with proof, and the classifier that gets there.

`__init__.pyi` lists the public names. They load on first use, because Numba and scikit-learn are slow to
import and most programs need only one of them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
