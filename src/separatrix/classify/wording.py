"""What is said of a classifier whose low error hides that it misses a class."""

from separatrix.classify.performance import Performance

HARDLY = 0.1  # a class is all but missed if no greater share of it is predicted rightly
_CURE = "To find more of that class, give it a higher cost, or use balanced costs."


def never_predicts(subject: str, name: str) -> str:
    return f"{subject} never predicts {name}, so it misses every such case. {_CURE}"


def about_missed_class(performance: Performance, negative: str, positive: str) -> str:
    """A sentence if nearly all the held-out cases of a class were missed, and otherwise nothing."""
    for name, hits in ((positive, performance.sensitivity), (negative, performance.specificity)):
        if hits.value <= HARDLY:
            share = f"only {hits.value:.1%}" if hits.value > 1e-12 else "none"
            return f"The model all but misses {name}: {share} of those held-out cases were found. {_CURE}"
    return ""
