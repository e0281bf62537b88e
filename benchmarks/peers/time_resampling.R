# Seconds that caret and rms take to validate one logistic model: Rscript time_resampling.R COHORT.csv [bw]
# The last column is the 0/1 outcome and the others are predictors. Prints one "name seconds" per line.
suppressMessages({ library(rms); library(caret) })
arguments <- commandArgs(trailingOnly = TRUE)
men <- read.csv(arguments[1])
outcome <- tail(names(men), 1)
equation <- reformulate(head(names(men), -1), outcome)
report <- function(name, work) cat(name, system.time(capture.output(work))[["elapsed"]], "\n")

set.seed(1)
model <- lrm(equation, men, x = TRUE, y = TRUE)
report("validate", rms::validate(model, B = 1000))
report("calibrate", rms::calibrate(model, B = 1000))
if (length(arguments) > 1) report("backward", rms::validate(model, B = 1000, bw = TRUE))
men[[outcome]] <- factor(ifelse(men[[outcome]] == 1, "yes", "no"), c("yes", "no"))
scheme <- trainControl(method = "repeatedcv", number = 5, repeats = 500, classProbs = TRUE, summaryFunction = twoClassSummary)
report("caret", train(equation, men, method = "glm", metric = "ROC", trControl = scheme))
