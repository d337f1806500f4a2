"""The steps of personalized learning (Algorithm 4), for building variants of it.

    personalize          the whole loop, which takes another learner or another test
    first_pass           the uniform mixture of all the players
    learn_mixture        draw a sample from a mixture, and run ERM on it
    cn_test              have a mixture's players test a hypothesis
    CNTest               the request that `cn_test` sends; subclass it for another test
    Mixture              the players' weights, with the ε and δ to learn their mixture to
    PersonalizedOptions  the options that these steps read

docs/algorithms.md explains the steps, and examples/another_test.py is a complete variant.
"""

from pacwire.center.collaborative.personalized import PersonalizedOptions, first_pass, personalize
from pacwire.center.collaborative.steps.cn_test import CNTest, cn_test
from pacwire.center.collaborative.steps.mixture import Mixture, learn_mixture

__all__ = [
    "CNTest",
    "Mixture",
    "PersonalizedOptions",
    "cn_test",
    "first_pass",
    "learn_mixture",
    "personalize",
]
