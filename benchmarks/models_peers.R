# Rscript models_peers.R X Y_AND_FOLD ROWS: times cv.glmnet on raw doubles, and prints what it found, as JSON.
suppressMessages(library(glmnet))
args <- commandArgs(TRUE)
read <- function(file) matrix(readBin(file, "double", file.size(file) / 8), as.integer(args[3]))
x <- read(args[1])
y <- read(args[2])
took <- system.time(fit <- cv.glmnet(x, y[, 1], family = "binomial", foldid = y[, 2]))
cat(jsonlite::toJSON(digits = NA, auto_unbox = TRUE, list(
  cpu_s = took[["user.self"]] + took[["sys.self"]], penalty = fit$lambda.min, deviance = min(fit$cvm),
  coefficients = as.numeric(coef(fit, s = "lambda.min"))
)))
