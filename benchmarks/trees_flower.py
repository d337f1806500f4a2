"""Flower's XGBoost bagging, for two classes. `no_rows.py` calls this.

In each round every site adds one tree to the global model, and Flower's own function joins them.
There is no transport: the bits are those of the models, as the JSON that Flower sends. Flower sends
every site the whole model in each round. To be fair to the method, only the new trees are counted.
"""

import xgboost
from flwr.serverapp.strategy.strategy_utils import aggregate_bagging
from trees_split import SavedSplit, read_arguments, save_rounds


def load(model, settings):
    return xgboost.Booster(settings, model_file=bytearray(model))


def grow_one_tree(model, rows, settings):
    booster = xgboost.train(settings, rows, 1, xgb_model=load(model, settings) if model else None)
    return bytes(booster[booster.num_boosted_rounds() - 1 :].save_raw("json"))


def main(path, out, rounds, settings):
    split = SavedSplit(path)
    settings |= split.objective
    sites = [split.training_matrix(site) for site in range(split.sites)]
    test = split.test_matrix()
    model, sent_up, bits, predictions = b"", 0, [], []
    for _ in range(rounds):
        sent_down = len(sites) * len(model)
        for tree in [grow_one_tree(model, rows, settings) for rows in sites]:
            sent_up += len(tree)
            model = aggregate_bagging(model, tree)
        bits.append(8 * (sent_up + sent_down))
        predictions.append(load(model, settings).predict(test))
    save_rounds(out, bits, predictions)


if __name__ == "__main__":
    main(*read_arguments())
