# Repeats the analysis of report.html in R, and prints delvelab's numbers beside R's.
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
{% for name, (fit, formula) in models.items() %}

{% if name == "logistic" %}
{{ name }} <- glmer(as.formula({{ formula }}),
  {{ "ratings[!is.na(ratings$rating), ]" if fit.model.formula.outcome | string == "rating" else "ratings" }}, binomial, control = glmerControl(optimizer = "bobyqa"))
{% else %}
{{ name }} <- lmer(as.formula({{ formula }}), ratings, REML = TRUE)
{% endif %}
print(summary({{ name }}), correlation = FALSE)
cat("\nEstimates of the {{ name }} model\n")
print(cbind(lme4 = fixef({{ name }}), delvelab = c({{ fit.estimates.tolist() | map("round", 6) | join(", ") }})))
{% endfor %}
{% if primary %}

# The primary test: a logistic regression of y (0 for a, 1 for b, 0.5 for a tie), whose variance
# comes from leaving out each item set{{ ", and each participant," if clusters_raters }} by one Newton step.
{% if formula %}
fixed <- delete.response(terms(nobars(as.formula({{ formula }}))))
x <- model.matrix(fixed, model.frame(fixed, ratings, na.action = na.pass))
ratings <- ratings[complete.cases(x), ]
x <- x[complete.cases(x), , drop = FALSE]
x <- x[, sort(with(qr(x), pivot[seq_len(rank)])), drop = FALSE]
{% else %}
x <- outer(as.character(ratings$condition), {{ conditions }}, "==") + 0
{% endif %}
x <- cbind(x, as.matrix(ratings[{{ controls }}]))
# Each condition's log-odds as weights over the coefficients, any distractors last.
means <- rbind({% for row in means %}c({{ row }}){{ "" if loop.last else ", " }}{% endfor %})
means <- cbind(means, matrix(0, nrow(means), ncol(x) - ncol(means)))  # Controls are held at 0.
informed <- colSums(x != 0) > 0
x <- x[, informed, drop = FALSE]
means <- means[, informed, drop = FALSE]

fit <- glm.fit(x, ratings$y, family = quasibinomial())

# The log-odds of some conditions' mean share, then their gradient for the delta method.
mean_share <- function(rows) {
  own <- means[rows, , drop = FALSE]
  shares <- plogis(drop(own %*% fit$coefficients))
  m <- mean(shares)
  c(qlogis(m), colMeans(own * shares * (1 - shares)) / (m * (1 - m)))
}
contrast <- mean_share(seq_len({{ critical }})){{ " - mean_share(nrow(means))" if has_baseline }}
estimate <- contrast[[1]]
weights <- contrast[-1]
residual <- ratings$y - fit$fitted.values
spread <- fit$fitted.values * (1 - fit$fitted.values)
information <- crossprod(x, x * spread)
influence <- drop(x %*% solve(information, weights))

leave_out <- function(cluster) {
  shifts <- vapply(split(seq_along(cluster), cluster), function(rows) {
    own <- x[rows, , drop = FALSE]
    rest <- 1.000001 * information - crossprod(own, own * spread[rows])
    sum(weights * solve(rest, crossprod(own, residual[rows])))
  }, 0)
  parts <- rowsum(influence^2 * spread, cluster)
  count <- sum(parts)^2 / sum(parts^2)  # The effective number of clusters.
  list(variance = sum(shifts^2) * (count - 1) / count, count = count)
}
set <- if (is.null(ratings$item_set)) ratings$item else ratings$item_set
sets <- leave_out(set)
variance <- sets$variance
df <- sets$count - 1
most <- sets$count
{% if clusters_raters %}
if (length(unique(ratings$participant)) > 1) {
  people <- leave_out(ratings$participant)
  cells <- sum(rowsum(influence * residual, paste(set, ratings$participant, sep = "\r"))^2)
  variance <- max(sets$variance + people$variance - cells, sets$variance, people$variance)
  df <- variance^2 / (sets$variance^2 / df + people$variance^2 / (people$count - 1))
  df <- max(df, min(sets$count, people$count) - 1, na.rm = TRUE)
  most <- max(most, people$count)
}
{% endif %}
df <- max(df, 1)
se <- sqrt(max(variance, sum(influence^2 * spread) / most))
cat("\nPrimary test, in log-odds of text b as in results.json\n")
{% if is_unanimous %}
cat("Some ratings are unanimous. delvelab corrects those by Firth's method, and this does not.\n")
{% endif %}
t <- estimate / se
{% if primary.alpha < 0.05 %}
t <- t * qt(0.025, df) / qt({{ primary.alpha }} / 2, df)  # Allow for the planned looks.
{% endif %}
print(rbind(R = c(estimate = estimate, se = se, df = df, p = 2 * pt(-abs(t), df)),
            delvelab = c({{ "%.6f, %.6f, %.3f, %.6g" | format(primary.estimate, primary.se, primary.df, primary.p) }})))
{% endif %}
