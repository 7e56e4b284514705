# Refits the models of report.html with lme4, and prints delvelab's numbers beside lme4's.
# Run it with Rscript. It reads {{ data }}, the ratings left after exclusions, from its own folder.
library(lme4)
{% if notice %}
cat("{{ notice }}\n")
{% endif %}

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- if (length(script)) dirname(gsub("~+~", " ", script, fixed = TRUE)) else "."
ratings <- read.csv(file.path(folder, "{{ data }}"), colClasses = "character",
                    na.strings = "", encoding = "UTF-8", check.names = FALSE)
names(ratings)[1] <- "participant"  # The file begins with a byte-order mark, for Excel.
for (name in {{ numeric }}) ratings[[name]] <- as.numeric(ratings[[name]])

# A label that a spreadsheet would take for a formula was written after an apostrophe.
as_factor <- function(cells, levels) {
  factor(ifelse(cells %in% levels, cells, sub("^'", "", cells)), levels)
}
{% for name, names in levels.items() %}
ratings[[{{ name }}]] <- as_factor(ratings[[{{ name }}]], {{ names }})
{% endfor %}
{% for name in outcomes %}
ratings[[{{ name }}]] <- factor(ratings[[{{ name }}]])
{% endfor %}
{% for name, (fit, formula) in models.items() %}

{% if fit.family == "logistic" %}
{{ name }} <- glmer(as.formula({{ formula }}),
  ratings, binomial, control = glmerControl(optimizer = "bobyqa"))
{% else %}
{{ name }} <- lmer(as.formula({{ formula }}), ratings, REML = TRUE)
{% endif %}
print(summary({{ name }}), correlation = FALSE)
cat("\nEstimates of the {{ name }} model\n")
print(cbind(lme4 = fixef({{ name }}), delvelab = c({{ fit.estimates.tolist() | map("round", 6) | join(", ") }})))
{% endfor %}
{% if primary %}

# The primary test. Each vector gives one condition's mean as weights over the fixed effects.
critical <- rbind({{ critical | join(", ") }})
baseline <- {{ baseline }}
weights <- colMeans(critical) - baseline
estimate <- sum(weights * fixef({{ main }}))
se <- sqrt(drop(weights %*% as.matrix(vcov({{ main }})) %*% weights))
cat("\nPrimary test\n")
print(rbind(lme4 = c(estimate = estimate, se = se, p = 2 * pnorm(-abs(estimate / se))),
            delvelab = c({{ "%.6f, %.6f, %.6g" | format(primary.estimate, primary.se, primary.p) }})))
{% endif %}
