"""`tf.contrib.distributions`: those of `tf.distributions`, and more."""

from .._src.base.namespaces import publish as _publish
from .._src.libraries.distributions.base import (
    FULLY_REPARAMETERIZED as FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED as NOT_REPARAMETERIZED,
    Distribution as Distribution,
    RegisterKL as RegisterKL,
    ReparameterizationType as ReparameterizationType,
    kl_divergence as kl_divergence,
)
from .._src.libraries.distributions.discrete import (
    Bernoulli as Bernoulli,
    Categorical as Categorical,
    Multinomial as Multinomial,
    OneHotCategorical as OneHotCategorical,
    Poisson as Poisson,
    RelaxedOneHotCategorical as RelaxedOneHotCategorical,
)
from .._src.libraries.distributions.gammas import (
    Beta as Beta,
    Dirichlet as Dirichlet,
    Exponential as Exponential,
    Gamma as Gamma,
)
from .._src.libraries.distributions.locations import (
    Laplace as Laplace,
    Logistic as Logistic,
    MultivariateNormalDiag as MultivariateNormalDiag,
    Normal as Normal,
    StudentT as StudentT,
    Uniform as Uniform,
)

_publish(__name__)
