# Records what R gives on simulated cohorts, for the tests to compare against.
# Run in this folder: Rscript record.R
# Needs rms, pROC, brglm2, glmnet, mice and jsonlite.
suppressMessages({ library(rms); library(pROC); library(brglm2); library(glmnet); library(mice); library(jsonlite) })
set.seed(20270102)
tight <- glm.control(epsilon = 1e-14, maxit = 100)
estimates <- function(fit) unname(coef(summary(fit))[, 1:2, drop = FALSE])

n <- 260
d <- data.frame(
  age = round(rnorm(n, 65, 7)), psa = round(rlnorm(n, log(6.5), 0.5), 2), volume = round(rlnorm(n, log(45), 0.4), 1),
  pirads = sample(2:5, n, TRUE, c(0.15, 0.25, 0.4, 0.2)), site = sample(c("east", "north", "south"), n, TRUE),
  rare = as.integer(seq_len(n) <= 7))
for (j in 1:6) d[[paste0("x", j)]] <- round(rnorm(n), 3)
d$x2 <- round(0.7 * d$x1 + 0.7 * d$x2, 3)
d$cspca <- with(d, rbinom(n, 1, plogis(-1.5 + 0.05 * (age - 65) + 1.1 * log(psa / 6.5) - 0.02 * (volume - 45) +
  1.2 * (pirads > 3) + 0.5 * (site == "south") + 0.25 * x1)))
d$cspca[d$rare == 1] <- 1
for (j in 1:12) d[[paste0("y", j)]] <- with(d, rbinom(n, 1, plogis(-0.7 + 0.25 * (x1 + x3 - x4) + 0.35 * (site == "north"))))
write.csv(d, "simulated.csv", row.names = FALSE, quote = FALSE)

out <- list(versions = sapply(c("base", "rms", "pROC", "brglm2", "glmnet", "mice"), function(p) format(packageVersion(p)), simplify = FALSE))
fit <- glm(cspca ~ age + log2(psa) + I(psa / volume) + I(pirads > 3) + relevel(factor(site), "north"), binomial, d, control = tight)
out$terms <- estimates(fit)
out$firth <- estimates(glm(cspca ~ age + psa + rare, binomial, d, method = "brglmFit", type = "AS_mean", start = rep(0, 4), slowit = 0.5, epsilon = 1e-11, maxit = 2000))
out$splines <- lapply(list(all = seq_len(n), small = 1:90), function(rows) {
  s <- d[rows, ]
  list(rows = length(rows), knots = unname(attr(rcs(s$volume, 4), "parms")),
    estimates = estimates(glm(cspca ~ rcs(volume, 4) + rcs(x1, 3), binomial, s, control = tight)))
})
x <- as.matrix(d[c("age", "psa", "volume", paste0("x", 1:6))])
out$penalised <- unlist(lapply(c(lasso = 1, ridge = 0), function(alpha) lapply(c(0.002, 0.02, 0.06), function(strength) list(
  penalty = if (alpha) "lasso" else "ridge", strength = strength,
  coefficients = as.numeric(coef(glmnet(x, d$cspca, "binomial", alpha = alpha, lambda = strength, thresh = 1e-18)))))), FALSE, FALSE)

candidates <- c("age", "site", paste0("x", 1:6))
out$stepwise <- lapply(setNames(nm = paste0("y", 1:12)), function(y) {
  full <- glm(reformulate(candidates, y), binomial, d)
  kept <- function(fit) I(attr(terms(fit), "term.labels"))
  by_p <- full
  repeat {
    p <- drop1(by_p, test = "LRT")[-1, "Pr(>Chi)", drop = FALSE]
    if (!nrow(p) || max(p) < 0.05) break
    by_p <- update(by_p, paste(". ~ . -", rownames(p)[which.max(p[[1]])]))
  }
  list(backward = kept(step(full, trace = 0)), both = kept(step(full, formula(full), direction = "both", trace = 0)),
    forward = kept(step(update(full, . ~ 1), formula(full), direction = "forward", trace = 0)), p = kept(by_p))
})

model <- lrm(cspca ~ age + psa + volume + x1 + x2 + x3 + x4, d, x = TRUE, y = TRUE)
v <- rms::validate(model, B = 6000)
out$bootstrap <- list(auc = 0.5 + v["Dxy", "index.corrected"] / 2, slope = v["Slope", "index.corrected"], brier = v["B", "index.corrected"])

score <- with(d, -6 + 0.06 * age + 0.2 * psa - 0.02 * volume + 1.5 * (pirads > 3))
curve <- function(values) roc(d$cspca, values, direction = "<", levels = 0:1)
out$external <- list(auc = as.numeric(ci.auc(curve(score))), pirads_auc = as.numeric(ci.auc(curve(d$pirads))),
  p_against_pirads = roc.test(curve(score), curve(d$pirads))$p.value,
  intercept = estimates(glm(d$cspca ~ offset(score), binomial, control = tight)),
  line = estimates(glm(d$cspca ~ score, binomial, control = tight)))
smooth <- glm(d$cspca ~ rcs(score, 4), binomial, control = tight)
at <- predict(smooth, data.frame(score = quantile(score, c(0.01, 0.99))), se.fit = TRUE)
out$external$curve_ends <- unname(plogis(cbind(at$fit, at$fit - qnorm(0.975) * at$se.fit, at$fit + qnorm(0.975) * at$se.fit)))
refit <- glm(cspca ~ age + psa + volume + I(pirads > 3), binomial, d, control = tight)
out$external$refit <- estimates(refit)
deviances <- c(deviance(glm(d$cspca ~ offset(score) - 1, binomial)), deviance(glm(d$cspca ~ offset(score), binomial)), deviance(glm(d$cspca ~ score, binomial)))
out$external$closed_test <- pchisq(deviances - deviance(refit), 5:3, lower.tail = FALSE)

few <- d[1:40, ]
out$baseline <- list(welch = t.test(x1 ~ cspca, d)$p.value, mann_whitney = wilcox.test(psa ~ cspca, d)$p.value,
  shapiro = min(tapply(d$x1, d$cspca, function(v) shapiro.test(v)$p.value)),
  chi_square = chisq.test(d$pirads, d$cspca, correct = FALSE)$p.value,
  fisher = fisher.test(d$rare, d$cspca)$p.value, fisher_four_levels = fisher.test(few$pirads, few$cspca)$p.value,
  wilson = as.numeric(prop.test(5, 28, correct = FALSE)$conf.int))

pooled <- pool.scalar(c(0.52, 0.61, 0.47, 0.70, 0.58), c(0.040, 0.043, 0.039, 0.046, 0.041), n = 200, k = 4)
out$rubin <- list(value = pooled$qbar, standard_error = sqrt(pooled$t), high = pooled$qbar + qt(0.975, pooled$df) * sqrt(pooled$t))
gaps <- d[c("cspca", "age", "psa", "volume", "x1", "x2")]
gaps$x1[seq(1, n, 4)] <- NA
gaps$volume[seq(2, n, 5)] <- NA
imputed <- summary(pool(with(mice(gaps, m = 200, printFlag = FALSE), glm(cspca ~ age + psa + volume + x1 + x2, binomial))))
out$mice <- unname(as.matrix(imputed[c("estimate", "std.error")]))
writeLines(toJSON(out, auto_unbox = TRUE, digits = 12), "r.json")
