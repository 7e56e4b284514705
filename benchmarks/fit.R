# Times one fit, and prints its seconds, log-likelihood and fixed effects as JSON.
arguments <- commandArgs(trailingOnly = TRUE)
tool <- arguments[1]
suppressMessages(library(tool, character.only = TRUE))
table <- read.csv(arguments[2])
table$condition <- relevel(factor(table$condition), "distractor")
fitter <- if (tool == "lme4") glmer else glmmTMB
seconds <- system.time(model <- fitter(as.formula(arguments[3]), table, family = binomial))
fixed <- coef(summary(model))
if (tool == "glmmTMB") fixed <- fixed$cond
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
  seconds = seconds[["elapsed"]], loglik = as.numeric(logLik(model)), estimates = unname(fixed[, 1])
)))
