"""Objectives written as a user would write them, for the timing scripts."""

import torch
from torch.nn.functional import logsigmoid, softplus

import embedzoo as ez


class OwnSkipGram(ez.Objective):
    """The formula of `sgns`, spelled as its paper spells it."""

    one_table = True

    def prepare(self, row_totals, column_totals):
        self.noise_total = float((column_totals**0.75).sum())

    def loss(self, cells):
        noise = 5 * cells.row_total * torch.pow(cells.column_total, 0.75) / self.noise_total
        return -(cells.count * logsigmoid(cells.score) + noise * logsigmoid(-cells.score))


class Poisson(ez.Objective):
    """The README's example."""

    learning_rate = 3.0

    def loss(self, cells):
        return cells.score.exp() - cells.count * cells.score


class NegativeBinomial(ez.Objective):
    log_theta = ez.parameter(0.0)

    def loss(self, cells):
        theta, log_odds = self.log_theta.exp(), cells.score - self.log_theta
        fit = cells.count * softplus(-log_odds) + theta * softplus(log_odds)
        return fit + theta.lgamma() - (cells.count + theta).lgamma()


class Poincare(ez.Objective):
    tied, center, penalty, spelling = True, False, 0.0, 0.0
    learning_rate = 3.0
    graph_defaults = {"learning_rate": 10, "epochs": 24}

    def loss(self, cells):
        heights = (1 + cells.row_square).sqrt() * (1 + cells.column_square).sqrt()
        log_mean = cells.bias - 2 * (heights - cells.dot).clamp(min=1).log()
        return log_mean.exp() - cells.count * log_mean

    def finish(self, vectors):
        return vectors / (1 + (1 + vectors.square().sum(1, keepdim=True)).sqrt())
