"""Fitted scikit-learn estimators as portable steps.

A classifier's step gives the probabilities of the classes that it saw. Estimators are known by
their exact class, because a subclass may predict in another way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.learning.portable.forest import LEAF, TreeArrays, join_trees
from pacwire.learning.portable.steps import (
    UNCHANGED,
    Arithmetic,
    CompressTails,
    Function,
    Linear,
    OneHot,
    Select,
    Step,
    chain,
    concatenate,
    select,
)

# These predict from training rows that they keep: neighbours, support vectors and the like.
HOLDERS_OF_ROWS = {
    "GaussianProcessClassifier",
    "KNeighborsClassifier",
    "LabelPropagation",
    "LabelSpreading",
    "NuSVC",
    "RadiusNeighborsClassifier",
    "SVC",
}
# For these parameters, only the values listed can be carried.
_REQUIRED_PARAMETERS: dict[str, dict[str, tuple[Any, ...]]] = {
    "GradientBoostingClassifier": {"loss": ("log_loss",), "init": (None,)},
    "HistGradientBoostingClassifier": {"categorical_features": (None, "from_dtype")},
}
FLOAT32 = Function("float32")
SOFTMAX = chain(Function("float64"), Function("softmax"))
RELU = Arithmetic("at-least", np.zeros(1, np.float32))
# With two classes there is one score, that of the second against the first.
AGAINST_ZERO = Select(np.array([-1, 0]))


def require_portable(estimator: Any) -> None:
    """Raise unless a user's estimator, fitted or not, is one that can be saved."""
    name = _name_of(estimator)
    if name == "Pipeline":
        for _, step in estimator.steps:
            require_portable(step)
        return
    advice = "Use a learner such as logistic, forest or HistGradientBoostingClassifier."
    if name in HOLDERS_OF_ROWS:
        raise InputError(
            f"{name} keeps training rows inside its model, so it is not saved. {advice}"
        )
    if name not in _CLASSIFIERS and name != "StandardScaler":
        raise InputError(f"A model file cannot carry {type(estimator).__name__}. {advice}")
    for parameter, allowed in _REQUIRED_PARAMETERS.get(name, {}).items():
        value = getattr(estimator, parameter)
        if not (isinstance(value, str | None) and value in allowed):
            raise InputError(f"A model file cannot carry {name} with {parameter}={value!r}.")


def convert(estimator: Any) -> Step:
    """The step that transforms or predicts as this fitted estimator does."""
    return (_TRANSFORMERS | _CLASSIFIERS)[_name_of(estimator)](estimator)


def _name_of(estimator: Any) -> str:
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith(("sklearn.", "pacwire.")) else ""


def _pipeline(pipeline: Any) -> Step:
    return chain(*(convert(step) for _, step in pipeline.steps))


def _column_transformer(transformer: Any) -> Step:
    used = [(part, mask) for name, part, mask in transformer.transformers_ if name != "remainder"]
    return concatenate(*(chain(select(mask), convert(part)) for part, mask in used if mask.any()))


def _one_hot(encoder: Any) -> Step:
    columns = enumerate(zip(encoder.categories_, encoder.infrequent_categories_, strict=True))
    return concatenate(
        *(
            OneHot(j, codes if rare is None else np.setdiff1d(codes, rare), rare is not None)
            for j, (codes, rare) in columns
        )
    )


def _far_values(compressor: Any) -> Step:
    low, high, spread = compressor.low_, compressor.high_, compressor.spread_
    is_far = concatenate(Arithmetic("is-below", low), Arithmetic("is-above", high))
    compressed = CompressTails(low, high, np.where(np.isfinite(spread), spread, 1))
    return chain(
        concatenate(compressed, chain(is_far, select(compressor.has_far_values_))), FLOAT32
    )


def _imputer(imputer: Any) -> Step:
    filled = Arithmetic("fill-blanks", imputer.statistics_.astype(np.float32))
    return concatenate(filled, chain(Select(imputer.indicator_.features_), Function("is-blank")))


def _scaler(scaler: Any) -> Step:
    """A tree's threshold can tell apart two roundings, and scikit-learn's versions differ."""
    rounds_first = (
        scaler.with_mean and not scaler.transform(np.array([scaler.mean_], np.float32)).any()
    )
    dtype = np.float32 if rounds_first else np.float64
    steps: list[Step] = []
    if scaler.with_mean:
        steps += [Arithmetic("subtract", scaler.mean_.astype(dtype)), FLOAT32]
    if scaler.with_std:
        steps += [Arithmetic("divide", scaler.scale_.astype(dtype)), FLOAT32]
    return chain(*steps)


def _from_scores(classifier: Any) -> Step:
    return chain(AGAINST_ZERO if len(classifier.classes_) == 2 else UNCHANGED, SOFTMAX)


def _linear(classifier: Any) -> Step:
    scores = Linear(np.atleast_2d(classifier.coef_).T, np.atleast_1d(classifier.intercept_))
    return chain(scores, _from_scores(classifier))


def _network(network: Any) -> Step:
    activations: dict[str, Step] = {
        "identity": UNCHANGED,
        "logistic": Function("sigmoid"),
        "relu": RELU,
        "tanh": Function("tanh"),
    }
    *hidden, last = map(Linear, network.coefs_, network.intercepts_)
    layers = (chain(layer, activations[network.activation]) for layer in hidden)
    return chain(*layers, last, _from_scores(network))


def _naive_bayes(classifier: Any) -> Step:
    def log_likelihood(prior: float, means: Array, variances: Array) -> Step:
        constant = np.log(prior) - np.log(2 * np.pi * variances).sum() / 2
        quadratic = Linear(-1 / (2 * variances[:, None]), np.array([constant]))
        return chain(Arithmetic("subtract", means), Function("square"), quadratic)

    parts = map(log_likelihood, classifier.class_prior_, classifier.theta_, classifier.var_)
    return chain(concatenate(*parts), SOFTMAX)


def _tree_arrays(estimator: Any, scale: float = 1, output: int = 0) -> TreeArrays:
    tree = estimator.tree_
    column = np.where(tree.children_left < 0, LEAF, tree.feature)
    splits = column, tree.threshold, tree.children_left, tree.children_right
    return TreeArrays(*splits, tree.missing_go_to_left, scale * tree.value[:, 0], {}, output)


def _has_single_rows(estimators: Any) -> bool:
    return any(each.tree_.n_node_samples.min() == 1 for each in estimators)


def _forest(classifier: Any) -> Step:
    trees = getattr(classifier, "estimators_", [classifier])
    start = np.zeros(len(classifier.classes_))
    total = join_trees(start, list(map(_tree_arrays, trees)), single_rows=_has_single_rows(trees))
    return chain(FLOAT32, total, Arithmetic("divide", np.array([len(trees)], np.float64)))


def _gradient_boosting(classifier: Any) -> Step:
    start = classifier._raw_predict_init(np.zeros((1, classifier.n_features_in_), np.float32))[0]
    trees = [
        _tree_arrays(tree, classifier.learning_rate, output)
        for (_, output), tree in np.ndenumerate(classifier.estimators_)
    ]
    scores = join_trees(start, trees, single_rows=_has_single_rows(classifier.estimators_.flat))
    return chain(FLOAT32, scores, _from_scores(classifier))


def _histogram_boosting(classifier: Any) -> Step:
    """scikit-learn moves the categories to the front and renumbers them. That is undone here."""
    order, known_codes = np.arange(classifier.n_features_in_), []
    if classifier.is_categorical_ is not None:
        order = np.argsort(~classifier.is_categorical_, kind="stable")
        categories = classifier._preprocessor.named_transformers_["encoder"].categories_
        known_codes = [each[~np.isnan(each)].astype(np.int64) for each in categories]

    def goes_left(predictor: Any, node: Any) -> Array:
        codes = known_codes[node["feature_idx"]]
        words = predictor.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4")
        by_code = np.full(codes.max() + 1, bool(node["missing_go_to_left"]))
        by_code[codes] = np.unpackbits(words.view(np.uint8), bitorder="little")[: len(codes)]
        return by_code

    def tree_arrays(predictor: Any, output: int) -> TreeArrays:
        nodes = predictor.nodes
        is_leaf = nodes["is_leaf"] == 1
        on_categories = np.flatnonzero(~is_leaf & (nodes["is_categorical"] == 1))
        return TreeArrays(
            column=np.where(is_leaf, LEAF, order[nodes["feature_idx"]]),
            threshold=nodes["num_threshold"],
            left=nodes["left"].astype(np.int64),
            right=nodes["right"].astype(np.int64),
            blank_left=nodes["missing_go_to_left"],
            values=nodes["value"][:, None],
            sets={int(i): goes_left(predictor, nodes[i]) for i in on_categories},
            output=output,
        )

    predictors = [(each, j) for stage in classifier._predictors for j, each in enumerate(stage)]
    scores = join_trees(
        classifier._baseline_prediction.ravel(),
        [tree_arrays(*each) for each in predictors],
        single_rows=any(each.nodes["count"].min() == 1 for each, _ in predictors),
    )
    return chain(scores, _from_scores(classifier))


_TRANSFORMERS: dict[str, Callable[[Any], Step]] = {
    "ColumnTransformer": _column_transformer,
    "FarValueCompressor": _far_values,
    "OneHotEncoder": _one_hot,
    "Pipeline": _pipeline,
    "SimpleImputer": _imputer,
    "StandardScaler": _scaler,
}
_CLASSIFIERS: dict[str, Callable[[Any], Step]] = {
    "DecisionTreeClassifier": _forest,
    "ExtraTreeClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "GaussianNB": _naive_bayes,
    "GradientBoostingClassifier": _gradient_boosting,
    "HistGradientBoostingClassifier": _histogram_boosting,
    "LinearDiscriminantAnalysis": _linear,
    "LinearSVC": _linear,
    "LogisticRegression": _linear,
    "LogisticRegressionCV": _linear,
    "MLPClassifier": _network,
    "Perceptron": _linear,
    "RandomForestClassifier": _forest,
    "RidgeClassifier": _linear,
}
