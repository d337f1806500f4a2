"""The learners that `world.learner` can name."""

from typing import Annotated, Any

from pydantic import PlainSerializer

from pacwire.errors import InputError, suggest
from pacwire.learning import Classes, Estimator, Halfspaces, HypothesisClass, Stumps, Vectors

_SHORT_NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "forest": ("RandomForestClassifier", {"n_estimators": 50}),
    "logistic": ("LogisticRegression", {"max_iter": 1000}),
    "tree": ("DecisionTreeClassifier", {}),
    "svm": ("SVC", {}),
}
NAMES = (*_SHORT_NAMES, "halfspace", "stump")


def _describe(learner: Any) -> str:
    """The learner as stored results show it."""
    from sklearn import config_context

    if isinstance(learner, str):
        return learner
    with config_context(print_changed_only=True):
        return " ".join(learner.__repr__(N_CHAR_MAX=10**6).split())


Learner = Annotated[Any, PlainSerializer(_describe)]


def hypothesis_class(
    learner: Any, options: dict[str, Any], space: Vectors, labels: Classes
) -> HypothesisClass:
    """The hypothesis class for a short name, or for a scikit-learn classifier or its name."""
    from sklearn.base import BaseEstimator, clone, is_classifier

    if learner == "stump":
        if options:
            raise InputError("The learner 'stump' takes no world.learner_options.")
        if labels.count > 2:
            raise InputError(
                "The learner 'stump' is for two classes. Give --positive, or use 'tree'."
            )
        return Stumps(space)
    if learner == "halfspace":
        hypotheses: Estimator = Halfspaces(space, labels.count)
    else:
        classifier = _create_by_name(learner) if isinstance(learner, str) else learner
        if not isinstance(classifier, BaseEstimator) or not is_classifier(classifier):
            raise InputError(f"world.learner must be a name or a classifier, not {learner!r}.")
        hypotheses = Estimator(clone(classifier), space, labels.count)
    known = hypotheses.classifier.get_params()
    for name in options.keys() - known:
        raise InputError(f"The learner has no option {name!r}. {suggest(name, known)}")
    try:
        hypotheses.classifier.set_params(**options)
        if hasattr(hypotheses.classifier, "_parameter_constraints"):
            hypotheses.classifier._validate_params()
    except ValueError as error:
        raise InputError(f"world.learner_options: {error}") from None
    return hypotheses


def _create_by_name(name: str) -> Any:
    from sklearn.utils import all_estimators

    # Only scikit-learn's own classes: a scenario file must not be able to import other code.
    classes = dict(all_estimators("classifier"))
    class_name, defaults = _SHORT_NAMES.get(name, (name, {}))
    if class_name not in classes:
        raise InputError(f"Unknown learner {name!r}. {suggest(name, [*NAMES, *classes])}")
    try:
        return classes[class_name](**defaults)
    except TypeError:
        raise InputError(f"{name} needs other learners: pass an instance from Python.") from None
