"""From answers to a bank: marginal maximum likelihood, standard errors and checks."""
