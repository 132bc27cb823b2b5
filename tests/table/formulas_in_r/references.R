# Writes references.txt from the made-up table.csv: each term in our spelling, then R's columns end to end. R 4.5.3.
library(splines)
d <- read.csv("table.csv")
same <- c(
  "I((a > 0) + (b > 0))", "I((a > 0) - (b > 0))", "I(-(a > 0))", "I(flag + (a > 0) + flag)", "I((a > 0) / 2 + (b > 0)^2)",
  "I((a > 0 & b > 0) + (a > 0 | flag))", "exp(a > 0)", "sqrt((a > 0) + flag)", "scale(a > 0)",
  "I(a > 0 & b > 0)", "I(a > 0 | b > 0 & flag)", "I(!a > 0 & flag)", "I(k & flag)", "I(!k)", "I(flag & k == 1)",
  "I(i * j)", "I(i^2)", "I(i - j)", "I(i / j)", "I(-a^2 + 2 * b^3)", "I((a * b)^2)", "I(i^-1)", "I(2^k^2)",
  "I(i %% 7)", "I(-i %% 7)", "I(2 * i %% 7)", "I((2 * i) %% 7)", "I(j / i %/% 7 * 2)", "I(2 * i %% 7 %% 4)", "log(i, 2)",
  "I(a > 0 & log(a) > -1)", "I(a <= 0 | sqrt(a) > 0.7)", "poly(i, 2)",
  "bs(x, df=6)", "bs(top, df=6)", "bs(zeros, df=6)", "bs(rare, df=6)", "bs(capped, df=6)", "bs(top, df=4, degree=1)",
  "ns(top, df=4)", "ns(zeros, df=4)"
)
terms <- c(setNames(same, same),
  "bs(x, knots=[60, 40])" = "bs(x, knots=c(60, 40))",
  "ns(x, knots=[60, 40])" = "ns(x, knots=c(60, 40))",
  "bs(x, df=5, lower_bound=40, upper_bound=60)" = "bs(x, df=5, Boundary.knots=c(40, 60))",
  "ns(x, df=3, lower_bound=40, upper_bound=60)" = "ns(x, df=3, Boundary.knots=c(40, 60))",
  "np.log1p(flag)" = "log1p(flag)",
  "I(np.where(flag, a > 0, b > 0) + flag)" = "I(ifelse(flag, a > 0, b > 0) + flag)"
)
values <- sapply(terms, function(term) {
  paste(signif(suppressWarnings(model.matrix(reformulate(term), d))[, -1], 12), collapse = " ")
})
writeLines(paste(names(terms), values, sep = "\t"), "references.txt")
