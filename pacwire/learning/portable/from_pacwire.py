"""The models that pacwire's protocols return, as portable classifiers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.learning.ensembles import WeightedVote
from pacwire.learning.estimators import Fitted
from pacwire.learning.hypotheses import Constant
from pacwire.learning.models import clipped_boosting, discriminant, oblivious_trees, preprocessing
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.blend import Blend, sampling_weights
from pacwire.learning.models.boosted_trees import ScoreTree, TreeEnsemble, scored_classes
from pacwire.learning.models.clipped_boosting import ClippedBoostingModel
from pacwire.learning.models.learners import FittedLearner, fit_learner
from pacwire.learning.models.mlp import MLP
from pacwire.learning.models.trainable import TrainedModel
from pacwire.learning.portable.classifier import PortableClassifier
from pacwire.learning.portable.forest import LEAF, TreeArrays, join_trees
from pacwire.learning.portable.from_sklearn import (
    AGAINST_ZERO,
    FLOAT32,
    RELU,
    SOFTMAX,
    convert,
    require_portable,
)
from pacwire.learning.portable.oblivious import ObliviousForest
from pacwire.learning.portable.steps import (
    UNCHANGED,
    Arithmetic,
    Bin,
    Concatenate,
    Function,
    Interpolate,
    Linear,
    OneHot,
    Product,
    Select,
    Step,
    WeightedSum,
    chain,
    concatenate,
    select,
    spread_over,
    zero_columns,
)
from pacwire.learning.portable.users_model import carry_weights
from pacwire.learning.reference import ReferenceModel
from pacwire.learning.sample import Hypothesis
from pacwire.learning.stumps import Stump

_FOLLOW_THEIR_METRIC = Blend, ClippedBoostingModel, MLP, ReferenceModel, TrainedModel, TreeEnsemble


def make_portable(model: Hypothesis, classes: int) -> PortableClassifier:
    """The same classifier without any of its rows. An unknown kind of model is an `InputError`."""
    if type(model) not in _CONVERTERS:
        raise InputError(
            f"A model file cannot carry a model of the class {type(model).__name__}. It carries "
            "those of the bundled protocols, and those that setting.hypotheses.fit returns."
        )
    divisors = np.ones(classes)
    if isinstance(model, _FOLLOW_THEIR_METRIC):
        divisors = np.where(model.class_shares > 0, model.class_shares, 1) ** model.metric.balancing
    return PortableClassifier(_CONVERTERS[type(model)](model, classes), divisors)


def _constant(model: Constant, classes: int) -> Step:
    return Arithmetic("constant", np.eye(classes)[int(model.label)])


def _stump(model: Stump, classes: int) -> Step:
    """Rows that equal a category go left, and rows that exceed a number go right."""
    left_label = int(model.label == model.categorical)
    sets = {0: np.arange(model.value + 1) == model.value} if model.categorical else {}
    tree = TreeArrays(
        column=np.array([model.column, LEAF, LEAF]),
        threshold=np.array([model.value, 0, 0]),
        left=np.array([1, 0, 0]),
        right=np.array([2, 0, 0]),
        blank_left=np.full(3, not model.categorical),
        values=np.eye(classes)[[0, left_label, 1 - left_label]],
        sets=sets,
    )
    return join_trees(np.zeros(classes), [tree])


def _vote(model: WeightedVote, classes: int) -> Step:
    members = [make_portable(member, classes) for member in model.members]
    votes = [
        chain(each.probabilities, Arithmetic("divide", each.label_divisors), Function("hardmax"))
        for each in members
    ]
    return chain(WeightedSum(votes, np.array(model.weights, np.float64)), Function("hardmax"))


def _fitted(model: Fitted, classes: int) -> Step:
    require_portable(model.pipeline[-1])
    return chain(convert(model.pipeline), spread_over(model.pipeline.classes_, classes))


def _reference(model: ReferenceModel, classes: int) -> Step:
    if model.classifier is None:
        return Arithmetic("constant", model.class_shares)
    placed = spread_over(model.classifier.classes_, classes)
    return chain(zero_columns(model.unused_columns), convert(model.classifier), placed)


def _blend(model: Blend, classes: int) -> Step:
    """A blend holds its rows, and fits them when it is used. Only those fits are carried."""
    fits = [fit_learner(name, model.binned, model.quantizer, classes) for name in model.weights]
    weights = np.array(list(model.weights.values()), np.float64)
    mean = WeightedSum([_fitted_learner(fit, classes) for fit in fits], weights)
    if not model.is_sampled_by_class:
        return mean
    correction = sampling_weights(model.binned.labels, model.class_shares)
    return chain(mean, Arithmetic("multiply", correction), Function("normalise"))


def _fitted_learner(fit: FittedLearner, classes: int) -> Step:
    known = fit.has_class if fit.has_class.any() else ~fit.has_class
    if fit.classifier is None:
        return Arithmetic("constant", known / known.sum())
    return chain(
        _positions(fit.quantizer) if fit.is_linear else _bin(fit.quantizer),
        zero_columns(fit.unusable_columns),
        convert(fit.classifier),
        spread_over(np.flatnonzero(known), classes),
    )


def _bin(quantizer: Quantizer, skipped: frozenset[int] = frozenset()) -> Step:
    edges = {j: np.asarray(each, float) for j, each in quantizer.edges.items() if j not in skipped}
    return Bin(np.array(list(edges), np.int64), list(edges.values()))


def _positions(quantizer: Quantizer) -> Step:
    """As `Quantizer.positions`."""
    smooth = frozenset(j for j in quantizer.continuous if len(quantizer.edges[j]) > 1)
    knots, bounds = [], []
    for j, edges in quantizer.edges.items():
        bounds.append(np.asarray(quantizer._bounds[j], np.float64))
        if j in smooth:
            knots.append(np.array([2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]]))
        else:
            knots.append(np.arange(len(bounds[-1])) - 1 / 2)
    columns = np.array(list(quantizer.edges), np.int64)
    return chain(_bin(quantizer, skipped=smooth), Interpolate(columns, knots, bounds))


def _network(model: MLP, classes: int) -> Step:
    *hidden, last = (Linear(*layer) for layer in model.architecture.layers(model.weights))
    layers = (chain(layer, RELU) for layer in hidden)
    return chain(_preprocess(model.preprocessor), *layers, last, SOFTMAX)


def _trained_model(model: TrainedModel, classes: int) -> Step:
    if (scales := model.preprocessor) is None:
        assert model.shape is not None
        return chain(carry_weights(model.model, model.weights, list(model.shape)))
    inputs = sum(map(preprocessing.count_inputs, scales.space.columns))
    return chain(_preprocess(scales), carry_weights(model.model, model.weights, [inputs]))


def _preprocess(scales: preprocessing.Preprocessor) -> Step:
    columns = scales.space.columns
    is_number = np.array([not column.categorical for column in columns])
    plain_or_log = np.arange(len(columns)) + len(columns) * scales.is_logarithmic
    limit = np.array([preprocessing.CLIP], np.float32)
    numbers = chain(
        concatenate(UNCHANGED, Function("signed-log")),
        Select(plain_or_log),
        Arithmetic("subtract", scales.means),
        Arithmetic("divide", np.where(scales.deviations > 0, scales.deviations, 1)),
        select(is_number),
        Arithmetic("fill-blanks", np.zeros(1, np.float32)),
        Arithmetic("at-least", -limit),
        Arithmetic("at-most", limit),
    )
    categories = (
        OneHot(j, np.arange(preprocessing.count_inputs(column) - 1.0), has_other=True)
        for j, column in enumerate(columns)
        if column.categorical
    )
    return chain(concatenate(numbers, *categories), FLOAT32)


def _boosted_trees(model: TreeEnsemble, classes: int) -> Step:
    last_bins = np.array(model.quantizer.sizes, np.float64) - 1
    bins = chain(
        _bin(model.quantizer),
        Arithmetic("fill-blanks", last_bins),
        Arithmetic("at-least", np.zeros(1)),
        Arithmetic("at-most", last_bins),
    )
    trees = [_score_tree(tree, classes) for tree in model.trees]
    scores: Step = join_trees(np.log(model.class_shares), trees)
    if model.discriminant is not None:
        scores = WeightedSum([scores, _discriminant(model.discriminant)], np.ones(2))
    return chain(bins, scores, SOFTMAX)


def _score_tree(scored: ScoreTree, classes: int) -> TreeArrays:
    nodes = scored.tree.nodes
    column = np.array([LEAF if node is None else node.column for node in nodes])
    left = 2 * (column != LEAF).cumsum() - 1
    values = np.zeros((len(nodes), 1))
    values[column == LEAF, 0] = scored.values
    sets = {i: node.goes_left for i, node in enumerate(nodes) if node is not None}
    zeros = np.zeros(len(nodes))
    output = scored_classes(classes)[scored.score]
    return TreeArrays(column, zeros, left, left + 1, zeros, values, sets, output)


def _discriminant(model: discriminant.GaussianDiscriminant) -> Step:
    """As `GaussianDiscriminant.log_likelihoods`."""
    columns = discriminant.ordered_columns(model.quantizer)
    last_bins = [len(model.quantizer.edges[j]) for j in columns]
    knots = [np.array([0, last, last + 1], np.float64) for last in last_bins]
    values = [discriminant.BIN_RANGE * np.array([0, 1, 1 / 2])] * len(columns)
    freedom, weight = discriminant.DEGREES_OF_FREEDOM, discriminant.LIKELIHOOD_WEIGHT

    def log_likelihood(mean: Array, factor: Array) -> Step:
        decay = np.array([[(freedom + len(columns)) / 2]])
        log_determinant = np.log(np.diag(factor)).sum(keepdims=True)
        return chain(
            Arithmetic("subtract", mean),
            Linear(np.linalg.inv(factor).T, np.zeros(1)),
            Function("square"),
            Linear(np.full((len(columns), 1), 1 / freedom), np.zeros(1)),
            Function("signed-log"),
            Linear(-weight * decay, -weight * log_determinant),
        )

    factors = np.broadcast_to(model.factors, (len(model.means), len(columns), len(columns)))
    return chain(
        Select(np.array(columns)),
        Interpolate(np.arange(len(columns)), knots, values),
        Concatenate(list(map(log_likelihood, model.means, factors))),
    )


def _clipped_boosting(model: ClippedBoostingModel, classes: int) -> Step:
    """As `ClippedBoostingModel.predict_proba`, but for a factor that normalising removes."""
    one_plus_squares = chain(Function("square"), Linear(np.ones((classes, 1)), np.ones(1)))
    least_square = clipped_boosting.CLIP**2 * (2 if classes == 2 else 1)
    clipped_lengths = chain(
        WeightedSum([one_plus_squares, UNCHANGED], np.array([1.0, -2.0])),
        Arithmetic("at-least", np.array([least_square])),
        Function("sqrt"),
    )
    return chain(
        _oblivious_trees(model.ensemble),
        AGAINST_ZERO if classes == 2 else UNCHANGED,
        SOFTMAX,
        Product([UNCHANGED, clipped_lengths]),
        Arithmetic("multiply", np.asarray(model.class_weights, np.float64)),
        Function("normalise"),
    )


def _oblivious_trees(ensemble: oblivious_trees.ObliviousEnsemble) -> Step:
    def joined(parts: Sequence[Any]) -> Array:
        return np.concatenate([np.zeros(0), *parts]).astype(np.int64)

    def starts(parts: Sequence[Array]) -> Array:
        return np.cumsum([0, *map(len, parts)])[:-1]

    trees, declared = ensemble.trees, ensemble.bins
    edges = list(map(declared.edges_of, declared.numeric_columns))
    branches = [each for tree in trees for each in tree.branches]
    forest = ObliviousForest(
        start=np.asarray(ensemble.start, np.float64),
        depths=joined([[len(tree.columns)] for tree in trees]),
        first_leaf=starts(ensemble.values),
        column=joined([tree.columns for tree in trees]),
        width=joined([tree._widths for tree in trees]),
        branch_start=starts(branches),
        branches=joined(branches),
        leaves=np.vstack([np.zeros((0, len(ensemble.start))), *ensemble.values]),
    )
    return chain(
        Bin(np.array(declared.numeric_columns, np.int64), edges),
        Arithmetic("fill-blanks", np.array([oblivious_trees.BLANK_BIN], np.float64)),
        forest,
    )


_CONVERTERS: dict[type, Callable[[Any, int], Step]] = {
    Blend: _blend,
    ClippedBoostingModel: _clipped_boosting,
    Constant: _constant,
    Fitted: _fitted,
    MLP: _network,
    ReferenceModel: _reference,
    Stump: _stump,
    TrainedModel: _trained_model,
    TreeEnsemble: _boosted_trees,
    WeightedVote: _vote,
}
