# Rscript stopwatch.R SETUP_FILE WORK_FILE FOLDER...: stopwatch.py, for R. The first folder only warms up.
args <- commandArgs(TRUE)
quietly <- function(file) capture.output(suppressMessages(suppressWarnings(source(file))))
typical <- function(folder, most_runs = 5) {
  setwd(folder)
  quietly(args[1])
  runs <- NULL
  while (NROW(runs) < most_runs && sum(runs[, 1]) < 1.5) {
    took <- system.time(quietly(args[2]))
    runs <- rbind(runs, c(max(sum(took[c(1, 2, 4, 5)]), 0.001), took[[3]]))
  }
  apply(runs, 2, median)
}
invisible(typical(args[3], 1))
cat(jsonlite::toJSON(lapply(args[-(1:3)], typical)))
