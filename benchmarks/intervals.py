"""How often the 95% intervals of `regress` hold the truth, with clusters, sampling weights and dispersion.

    python benchmarks/intervals.py [--samples 600] [--only WORD] [--rscript PATH] [--answers]

Each line is one way to draw 150 rows. "Uncorrected" is the profile interval that takes the rows as
independent and the weights as frequencies. Correlation comes from a Gaussian copula, so the marginal model
holds exactly.
With --answers, the lines are for a contrast, a risk difference, a risk ratio and points of survival curves.
With --rscript, standard errors on large tables are compared with those of R's survey, sandwich and survival.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import separatrix as sx

ROWS = 150
Sample = tuple[np.ndarray, np.ndarray, dict[str, Any]]  # X, whose first column is studied; y; the options


def outcome(family: str, eta: np.ndarray, uniform: np.ndarray, shape: float | None = None) -> np.ndarray:
    """The outcome at each row's quantile. With a `shape`, counts are negative binomial."""
    if family == "poisson":
        mean = np.exp(eta)
        return (stats.nbinom(shape, shape / (shape + mean)) if shape else stats.poisson(mean)).ppf(uniform)
    if family == "cox":
        time = -np.log(uniform) / np.exp(eta)
        return np.c_[np.minimum(time, 1.0), time < 1.0]
    if family == "ordinal":
        return np.digitize(eta + special.logit(uniform), [0.0, 1.0])
    if family == "multinomial":
        odds = np.exp(eta)
        return (uniform > 1 / (1.5 + odds)) * np.where(uniform > 1.5 / (1.5 + odds), 1, 2)
    return uniform < special.expit(eta)


def clustered(
    rng: np.random.Generator,
    effect: float,
    family: str,
    exposed: int,
    size: int = 5,
    correlation: float = 0.6,
) -> Sample:
    cluster = np.arange(ROWS) // size
    X = np.c_[cluster < exposed, rng.normal(size=ROWS)]
    latent = correlation**0.5 * rng.normal(size=ROWS)[cluster] + (1 - correlation) ** 0.5 * rng.normal(
        size=ROWS
    )
    return X, outcome(family, X @ [effect, 0.4], special.ndtr(latent)), {"family": family, "cluster": cluster}


def weighted(rng: np.random.Generator, effect: float, family: str, exposed: int) -> Sample:
    X = np.c_[np.arange(ROWS) < exposed, rng.normal(size=ROWS)]
    y = outcome(family, X @ [effect, 0.4], rng.random(ROWS))
    return X, y, {"family": family, "sample_weight": 1000 * rng.lognormal(0, 0.8, ROWS)}


def overdispersed(rng: np.random.Generator, effect: float, exposed: int, shape: float | None) -> Sample:
    """The variance is quadratic in the mean for a `shape`, and else five times the mean."""
    X = np.c_[np.arange(ROWS) < exposed, rng.normal(size=ROWS)]
    mean = np.exp(1 + X @ [effect, 0.4])
    shapes = shape or mean / 4
    return X, rng.negative_binomial(shapes, shapes / (shapes + mean)), {"family": "poisson"}


def litters(rng: np.random.Generator, effect: float, exposed: int) -> Sample:
    X = np.c_[np.arange(ROWS) < exposed, rng.normal(size=ROWS)]
    mean = special.expit(X @ [effect, 0.4])
    successes = rng.binomial(10, rng.beta(3 * mean, 3 * (1 - mean)))
    return X, np.c_[successes, 10 - successes], {"family": "binomial"}


def matched(rng: np.random.Generator, effect: float) -> Sample:
    sets, X = np.arange(ROWS) // 3, np.c_[rng.random(ROWS) < 0.4, rng.normal(size=ROWS)]
    utility = (X @ [effect, 0.4] + rng.gumbel(size=ROWS)).reshape(-1, 3)
    y = (utility == utility.max(axis=1, keepdims=True)).ravel()
    return X, y, {"family": "conditional", "strata": sets, "sample_weight": rng.lognormal(0, 0.8, ROWS)[sets]}


FAMILIES = ("binomial", "poisson", "cox", "ordinal", "multinomial")
CASES: dict[str, tuple[float, Callable[..., Sample]]] = {
    **{f"{f}, 15 of 30 clusters exposed": (0.5, partial(clustered, family=f, exposed=15)) for f in FAMILIES},
    **{f"{f}, 3 of 30 clusters exposed": (-1.5, partial(clustered, family=f, exposed=3)) for f in FAMILIES},
    "binomial, 2 of 10 clusters exposed": (-1.5, partial(clustered, family="binomial", exposed=2, size=15)),
    "binomial, 1 of 15 clusters exposed": (0.0, partial(clustered, family="binomial", exposed=1, size=10)),
    "binomial, clusters without correlation": (
        0.5,
        partial(clustered, family="binomial", exposed=15, correlation=0),
    ),
    **{f"{f}, sampling weights": (0.5, partial(weighted, family=f, exposed=75)) for f in FAMILIES},
    **{
        f"{f}, sampling weights, 8 rows exposed": (-1.5, partial(weighted, family=f, exposed=8))
        for f in FAMILIES
    },
    "conditional, sampling weights": (0.5, matched),
    "conditional, sampling weights, a strong effect": (3.0, matched),
    "overdispersed counts": (0.5, partial(overdispersed, exposed=75, shape=None)),
    "overdispersed counts, 8 rows exposed": (-1.7, partial(overdispersed, exposed=8, shape=None)),
    "overdispersed negative binomial": (0.5, partial(overdispersed, exposed=75, shape=1.0)),
    "overdispersed negative binomial, 25 rows exposed": (1.0, partial(overdispersed, exposed=25, shape=1.0)),
    "overdispersed negative binomial, 8 rows exposed": (-2.0, partial(overdispersed, exposed=8, shape=1.0)),
    "overdispersed litters": (0.5, partial(litters, exposed=75)),
    "overdispersed litters, 4 exposed": (-2.5, partial(litters, exposed=4)),
}


def covers(fit: sx.Regression, effect: float) -> bool:
    """Whether the first predictor's interval holds `effect`, in the second class if there are several."""
    limits = fit.conf_int()
    lower, upper = limits[limits.index.get_level_values(-1) == "x0"].iloc[0]
    return lower <= effect <= upper


R_FITS = {
    "binomial": "glm(y ~ a + b, binomial, d)",
    "poisson": "glm(y ~ a + b, poisson, d)",
    "ordinal": "MASS::polr(factor(y) ~ a + b, d, Hess = TRUE)",
}


def in_r(family: str, cause: str) -> str:
    """The R code for the two slopes' standard errors."""
    design = "survey::svydesign(~1, weights = ~w, data = d)"
    if family == "cox":
        extra = "cluster = g" if cause == "clusters" else "weights = w, robust = TRUE"
        variance = f"vcov(survival::coxph(survival::Surv(y, event) ~ a + b, d, {extra}))"
    elif cause != "sampling weights":
        variance = f"sandwich::vcovCL({R_FITS[family]}, d$g)"
    elif family == "ordinal":
        variance = f"vcov(survey::svyolr(factor(y) ~ a + b, {design}))"
    else:
        variance = f"vcov(survey::svyglm(y ~ a + b, {design}, family = quasi{family}))"
    return f"cat(sqrt(diag({variance}))[c('a', 'b')], '\\n')"


def beside_r(rscript: str) -> None:
    """On 40 samples stacked into one table of 6,000 rows."""
    draws = {(f, "clusters"): partial(clustered, family=f, exposed=15) for f in (*R_FITS, "cox")}
    draws |= {(f, "sampling weights"): partial(weighted, family=f, exposed=50) for f in (*R_FITS, "cox")}
    draws["poisson", "overdispersion"] = partial(overdispersed, exposed=50, shape=1.0)
    print("| Table | Standard errors, ours over R's |\n|---|---|")
    for (family, cause), draw in draws.items():
        rng = np.random.default_rng(1)
        samples = [draw(rng, 0.5) for _ in range(40)]
        X, y = (np.concatenate([sample[part] for sample in samples]) for part in (0, 1))
        weights = np.concatenate([sample[2].get("sample_weight", np.ones(ROWS)) for sample in samples])
        clusters = np.arange(len(X)) // (5 if cause == "clusters" else 1)
        cluster = clusters if cause == "clusters" else None
        ours = sx.regress(X, y, family=family, sample_weight=weights, cluster=cluster).bse.to_numpy()[-2:]
        table = pd.DataFrame(np.c_[X, weights / weights.mean(), clusters, y])
        table.columns = ["a", "b", "w", "g", "y", "event"][: table.shape[1]]
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder) / "table.csv", index=False)
            code = f"d <- read.csv('{path}'); {in_r(family, cause)}"
            theirs = subprocess.run([rscript, "-e", code], capture_output=True, text=True, check=True).stdout
        print(
            f"| {family}, {cause} | {(ours / np.array(theirs.split(), float)).round(3).tolist()} |",
            flush=True,
        )


def trial(rng: np.random.Generator, exposed: int, size: int) -> tuple[Any, dict[str, Any]]:
    """A fit with an interaction, and whether each answer covers. Clusters have `size` rows."""
    table = pd.DataFrame(
        {"rx": np.arange(ROWS) < exposed, "x": np.linspace(-2, 2, 15)[np.arange(ROWS) * 4 % 15]}
    )
    table["rx"], cluster = table["rx"] * 1, np.arange(ROWS) // size
    risks = special.expit([-0.5 + 0.7 * table["x"], -2.0 + 0.7 * table["x"]])
    latent = np.sqrt(0.3) * rng.normal(size=ROWS)[cluster] + np.sqrt(0.7) * rng.normal(size=ROWS)
    table["y"] = special.ndtr(latent) < np.where(table["rx"], risks[1], risks[0])
    fit = sx.regress("y ~ rx + x", table, cluster=cluster if size > 1 else None)
    contrast, line = fit.contrast({"rx": 1, "x": 1}, {"rx": 0, "x": 0}), fit.marginal("rx").iloc[1]
    base, risk = risks.mean(axis=1)
    truths = {"difference": risk - base, "ratio": risk / base}
    covered = {
        f"risk {name}": line[f"{name}_lower"] <= truth <= line[f"{name}_upper"]
        for name, truth in truths.items()
    }
    return fit, {"contrast": contrast["lower"] <= np.exp(-0.8) <= contrast["upper"], **covered}


def cohort(rng: np.random.Generator, exposed: int, size: int) -> tuple[Any, dict[str, Any]]:
    """The same for a Cox model with delayed entry."""
    rx, x, cluster = (np.arange(ROWS) < exposed) * 1, rng.normal(size=ROWS), np.arange(ROWS) // size
    latent = np.sqrt(0.3) * rng.normal(size=ROWS)[cluster] + np.sqrt(0.7) * rng.normal(size=ROWS)
    start = rng.uniform(0, 1, ROWS) * (rng.random(ROWS) < 0.5)
    stop = start - special.log_ndtr(latent) / (0.5 * np.exp(0.5 * x - 1.5 * rx))
    end = start + rng.uniform(0.5, 2.5, ROWS)
    table = pd.DataFrame(
        {"rx": rx, "x": x, "start": start, "stop": np.minimum(stop, end), "event": stop < end}
    )
    fit = sx.regress("Surv(start, stop, event) ~ rx + x", table, cluster=cluster if size > 1 else None)
    curves = fit.survival(pd.DataFrame({"rx": [0, 1], "x": 0.5}), [0.5, 2])
    truths = np.exp(-0.5 * np.outer(np.exp([0.25, -1.25]), [0.5, 2])).ravel()
    names = [f"survival of the {group} at {time}" for group in ("unexposed", "exposed") for time in (0.5, 2)]
    return fit, dict(zip(names, (curves["lower"] <= truths) & (truths <= curves["upper"]), strict=True))


def answers(samples: int, only: str) -> None:
    print("| Samples | Answer | Separated | Covered |\n|---|---|---|---|")
    for draw in (trial, cohort):
        for exposed, size in ((75, 1), (10, 1), (75, 5)):
            name = f"{draw.__name__}, {exposed} rows exposed" + (", 30 clusters" if size > 1 else "")
            if only in name:
                rng = np.random.default_rng(1)
                runs = (draw(rng, exposed, size) for _ in range(samples))
                shares = pd.DataFrame(
                    {"separated": fit.separation.kind != "none", **hits} for fit, hits in runs
                ).mean()
                for answer, share in shares[1:].items():
                    print(f"| {name} | {answer} | {shares['separated']:.1%} | {share:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=600)
    parser.add_argument("--only", default="")
    parser.add_argument("--rscript")
    parser.add_argument("--answers", action="store_true")
    arguments = parser.parse_args()
    if arguments.answers:
        return answers(arguments.samples, arguments.only)
    if arguments.rscript:
        return beside_r(arguments.rscript)
    print("| Samples | Separated | Uncorrected | Covered |\n|---|---|---|---|")
    for name, (effect, draw) in CASES.items():
        if arguments.only not in name:
            continue
        rng, tally = np.random.default_rng(1), []
        for _ in range(arguments.samples):
            X, y, options = draw(rng, effect)
            fit = sx.regress(X, y, **options)
            plain = options | {"cluster": None, "dispersion": 1, "weight_type": "frequency"}
            if "sample_weight" in plain:
                plain["sample_weight"] = plain["sample_weight"] / plain["sample_weight"].mean()
            uncorrected = covers(sx.regress(X, y, **plain), effect)
            tally.append([fit.separation.kind != "none", uncorrected, covers(fit, effect)])
        print(f"| {name} |", *(f"{share:.1%} |" for share in np.mean(tally, axis=0)), flush=True)


if __name__ == "__main__":
    main()
