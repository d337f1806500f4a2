"""Algorithm 4 with another test: pacwire run blocks --protocol examples/another_test.py:run"""

import math

import pacwire
from pacwire.center.steps import CNTest, PersonalizedOptions, personalize
from pacwire.protocol import message


@message
class HoeffdingTest(CNTest):
    def accepts(self, me, h, epsilon, alpha):
        """Estimate the rate of mistakes to within `margin`, with probability 1 − alpha."""
        margin = (1 - 2 * me.eta) * epsilon / 4
        exam = me.examine(h)
        exam.draw(math.ceil(math.log(1 / alpha) / (2 * margin**2)))
        return exam.mistakes / exam.draws <= me.eta + 3 * margin


@pacwire.register("personalized-hoeffding", options=PersonalizedOptions)
def run(net):
    personalize(net, test=HoeffdingTest)
