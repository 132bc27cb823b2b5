# Writes heart.csv, heart.json and marginal.json. Run it in this folder.
library(survival)
save <- function(x, path) writeLines(jsonlite::toJSON(x, digits = 10, auto_unbox = TRUE, pretty = TRUE), path)
versions <- function(name) paste(name, packageVersion(name))

d <- with(heart, data.frame(start, stop, event, age = round(age, 2), year = round(year, 2), surgery,
                            transplant = as.integer(transplant) - 1, id, w = 0.5 + id %% 4 / 2))
write.csv(d, "heart.csv", row.names = FALSE)
cox <- function(ties, stratified, weighted) {
  formula <- if (stratified) Surv(start, stop, event) ~ age + year + transplant + strata(surgery)
             else Surv(start, stop, event) ~ age + year + transplant
  d$weight <- if (weighted) d$w / mean(d$w) else 1
  fit <- coxph(formula, d, ties = ties, weights = weight, robust = FALSE, model = TRUE,
               control = coxph.control(eps = 1e-11, toler.chol = 1e-13))
  new <- data.frame(age = 5, year = 3, transplant = 1, surgery = 0)
  curve <- summary(survfit(fit, new, conf.type = "log-log"), times = c(5, 40, 400))
  list(ties = ties, stratified = stratified, weighted = weighted, coef = unname(coef(fit)),
       se = unname(sqrt(diag(vcov(fit)))), loglik = fit$loglik[2], concordance = unname(fit$concordance["concordance"]),
       zph = unname(cox.zph(fit)$table[, "chisq"]), survival = curve$surv, lower = curve$lower, upper = curve$upper)
}
save(list(source = "survival::heart", package = versions("survival"),
          fits = list(cox("efron", FALSE, FALSE), cox("breslow", FALSE, FALSE), cox("efron", TRUE, FALSE),
                      cox("efron", TRUE, TRUE))), "heart.json")

library(marginaleffects)
options(marginaleffects_numDeriv = list(method = "Richardson"))
d$surgery <- factor(d$surgery)
fit <- glm(event ~ surgery * age + year, binomial, d, control = glm.control(epsilon = 1e-14))
numbers <- function(x) unname(as.matrix(as.data.frame(x)[c("estimate", "conf.low", "conf.high")]))
at_age <- datagrid(model = fit, age = 10, year = 3, surgery = "0")
save(list(source = "survival::heart", package = versions("marginaleffects"),
          risks = avg_predictions(fit, variables = "surgery", type = "response")$estimate,
          difference = numbers(avg_comparisons(fit, variables = "surgery")),
          ratio = exp(numbers(avg_comparisons(fit, variables = "surgery", comparison = "lnratioavg"))),
          contrast = exp(numbers(comparisons(fit, variables = "surgery", newdata = at_age, type = "link")))),
     "marginal.json")
