"""The symbols in which trees are written down, in preorder."""

# A tree of boxes
CLOSED = 0  # a leaf whose own rows reach the claim
REFERRED = 1  # a leaf that is added up exactly, perhaps with the help of a lemma
SPLIT = 2  # SPLIT + j halves side j; the lower half comes first
NARROWEST = 2.0**-48  # only a side of a larger half-width may be halved; that needs no rounding

# A tree of conflicts
PACKED = 0  # a leaf, with the next packing
BRANCH = 1  # BRANCH + 2 i: row i is right, then not; BRANCH + 2 k + 1: constraint k . theta >= 0, then <= 0
SHARE_STEPS = 2**24
