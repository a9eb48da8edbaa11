"""Making the GNN's confidence say how often it is right."""

import random
from collections import Counter

from graphkb.models.evaluation.vqa import written
from graphkb.models.training.vqa.drawn_graphs import drawn_graph
from graphkb.models.vqa.engine import MATCHED, GnnEngine, logit
from graphkb.qa.learned.engine import FRAME


def calibrate(engine: GnnEngine) -> None:
    """Platt scaling on the validation questions, whose wordings training never saw."""
    from sklearn.linear_model import LogisticRegression

    chance, engine.card.calibration = random.Random(0), {}
    outcomes = written.try_written(engine, written.load("validation"), [drawn_graph(chance) for _ in range(400)])
    for kind in (FRAME, MATCHED):
        own = [each for each in outcomes if each.confidence and (each.route == FRAME) == (kind == FRAME)]
        asked = Counter(each.question for each in own)
        # One of each outcome at its own end of the scale, so that the fit exists however well or badly it did.
        logits, rights = (
            [[logit(each.confidence)] for each in own] + [[-5], [5]],
            [*(each.right for each in own), False, True],
        )
        fitted = LogisticRegression().fit(logits, rights, [1 / asked[each.question] for each in own] + [1, 1])
        engine.card.calibration[kind] = (round(float(fitted.coef_[0, 0]), 3), round(float(fitted.intercept_[0]), 3))
