# Writes patients.csv, a simulated table, and answers.json, what R computes on it.
# Run from this folder, with rms, pROC, survey, logistf, MASS and jsonlite installed: Rscript make_answers.R
suppressMessages({ library(rms); library(survey) })
set.seed(2024)
n <- 300
d <- data.frame(
  patient = sprintf("%03d", sample(190, n, replace = TRUE)), age = round(rnorm(n, 60, 12), 1),
  sex = sample(c("female", "male"), n, TRUE, c(0.55, 0.45)), stage = sample(c("I", "II", "III"), n, TRUE, c(0.5, 0.3, 0.2)),
  count = rpois(n, 3), marker = round(rexp(n, 0.1) * (runif(n) > 0.3), 2), noise = round(rnorm(n), 2))
d$stratum <- as.integer(d$patient) %% 3 + 1
d$weight <- c(1, 3, 8)[d$stratum]
log_odds <- -1.2 + 0.05 * (d$age - 60) + 0.6 * (d$sex == "male") + 0.9 * (d$stage == "III") + 0.03 * d$marker
d$y <- rbinom(n, 1, plogis(log_odds))
d$risk <- round(plogis(0.3 + 1.3 * log_odds), 4)
d$old_risk <- round(plogis(-0.6 + 0.04 * (d$age - 60)), 2)
d$rare <- as.integer(seq_len(n) %in% which(d$y == 0)[1:7])
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)

tight <- glm.control(1e-14, 100)
named <- function(x) as.list(setNames(as.numeric(x), names(x)))
estimates <- function(m) list(coef = named(coef(m)), se = named(sqrt(diag(vcov(m)))))
refitted <- function(f) do.call(glm, list(f, binomial, d, control = tight, start = coef(glm(f, binomial, d, control = tight))))
fit <- function(f) do.call(glm, list(f, binomial, d))
curve <- function(p) pROC::roc(d$y, p, direction = "<", levels = 0:1)
design <- svydesign(~patient, strata = ~stratum, weights = ~weight, data = d)
mean_and_se <- function(m) c(coef(m), SE(m))
survey_fit <- function(f) svyglm(f, design, family = quasibinomial, control = tight)
wide <- y ~ age + sex + stage + count + marker + noise
splined <- lrm(y ~ rcs(age, 4) + rcs(marker, 4) + sex, d, eps = 1e-12, gradtol = 1e-9)
firth <- logistf::logistf(y ~ age + rare, d, control = logistf::logistf.control(maxit = 500, lconv = 1e-10, gconv = 1e-10, xconv = 1e-10),
                          plcontrol = logistf::logistpl.control(maxit = 1000, lconv = 1e-10, xconv = 1e-10))
step <- function(from, ...) I(trimws(MASS::stepAIC(from, trace = 0, ...)$anova$Step)[-1])
smooth <- lowess(d$risk, d$y, iter = 0)
knots <- function(x) lapply(3:7, function(k) tryCatch(suppressWarnings(rcspline.eval(x, nk = k, knots.only = TRUE)), error = function(e) list()))

jsonlite::write_json(list(
  versions = lapply(setNames(nm = c("base", "rms", "survey", "pROC", "logistf")), function(p) as.character(packageVersion(p))),
  val_prob = named(val.prob(d$risk, d$y, pl = FALSE)),
  delong = as.numeric(pROC::ci.auc(curve(d$risk)))[c(2, 1, 3)],
  paired_delong = as.numeric(pROC::roc.test(curve(d$risk), curve(d$old_risk), paired = TRUE)$conf.int),
  lowess = smooth$y,
  tied_lowess = lowess(d$old_risk, d$y, iter = 0)$y,
  knots = list(age = knots(d$age), marker = knots(d$marker), count = knots(d$count), first_40 = knots(d$age[1:40]),
               capped = knots(pmin(d$age, 70))),
  interaction = estimates(refitted(y ~ age * sex + stage)),
  splines = list(risk = unname(predict(splined, type = "fitted")), age_chi_square = unname(anova(splined)[1:2, 1])),
  firth = list(coef = named(coef(firth)), lower = named(firth$ci.lower), upper = named(firth$ci.upper)),
  backward = step(fit(wide)),
  backward_with_interaction = step(fit(y ~ age + sex + noise + count + sex:noise + age:count)),
  forward_bic = step(fit(y ~ 1), scope = wide[-2], direction = "forward", k = log(n)),
  fast_backward = I(rownames(fastbw(lrm(wide, d, eps = 1e-12))$result)),
  survey = list(
    fit = estimates(survey_fit(y ~ age + sex + stage)),
    line = estimates(survey_fit(y ~ qlogis(risk))),
    brier = unname(mean_and_se(svymean(~I((y - risk)^2), design))),
    observed_to_expected = unname(mean_and_se(svyratio(~y, ~risk, design))),
    sensitivity = unname(mean_and_se(svyratio(~I(y * (risk >= 0.4)), ~y, design))),
    net_benefit = unname(mean_and_se(svymean(~I((risk >= 0.4) * (y - (1 - y) * 0.4 / 0.6)), design))))
), "answers.json", auto_unbox = TRUE, digits = NA)
