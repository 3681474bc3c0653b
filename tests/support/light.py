"""The transfer equation along one ray, by quadrature, and the check that holds a result against it."""

from dataclasses import dataclass

import numpy as np

from support import oracle
from support.client import Document
from support.oracle import Array

STEPS = 3000
BOUND = 0.02
TERM_ERROR = 1e-6  # Of a term through the centre.


@dataclass
class Sightline:
    """The gas between `edges`, taken as even in each step. Surfaces are edges, so flat profiles come out exact."""

    edges: Array
    terms: Array  # [step, sphere], at weight 1.
    central_terms: Array
    rows: Array

    @classmethod
    def through(
        cls, spheres: Array, origin: Array, direction: Array, span: tuple[float, float], profile: str
    ) -> "Sightline":
        unit, offset = direction / oracle.norm(direction), spheres[:, :3] - origin
        along = offset @ unit
        impact = oracle.norm(offset - along[:, None] * unit)
        rows = np.flatnonzero(impact < spheres[:, 3])
        along, impact, radius = along[rows], impact[rows], spheres[rows, 3]
        half = np.sqrt(radius**2 - impact**2)
        edges = np.unique(np.concatenate([np.linspace(*span, STEPS), along - half, along + half]).clip(*span))
        distance = np.hypot((edges[1:] + edges[:-1])[:, None] / 2 - along, impact)
        density = distance < radius if profile == "uniform" else oracle.kernel(profile, distance, radius)
        across = np.linspace(0, 1, 100)[:, None] * radius
        central_terms = 2 * radius * (1 if profile == "uniform" else oracle.kernel(profile, across, radius).mean(0))
        return cls(edges, density * np.diff(edges)[:, None], central_terms, rows)

    def optical_depths(self, absorption: Array) -> Array:
        """At each edge."""
        return np.append(0, (self.terms @ absorption[self.rows]).cumsum())

    def intensity(self, absorption: Array, emission: Array) -> float:
        steps = np.maximum(self.terms @ absorption[self.rows], 1e-300)
        seen = np.exp(-self.optical_depths(absorption)[:-1]) * -np.expm1(-steps) / steps
        return float(self.terms @ emission[self.rows] @ seen)

    def check(self, result: Document, channels: dict[str, Array], options: Document) -> None:
        """`result` is one ray's."""
        absorptions = [channels[name] for name in options["absorption"]]
        whole = np.array([self.optical_depths(absorption)[-1] for absorption in absorptions])
        np.testing.assert_allclose(result["transmission"], np.exp(-whole), rtol=1e-3, atol=1e-9)
        for band, name in enumerate(options.get("emission", ())):
            absorption, emission = absorptions[band % len(absorptions)], channels[name]
            known, scale = self.intensity(absorption, emission), self.intensity(absorption, abs(emission))
            inherited = TERM_ERROR * self.central_terms @ abs(emission[self.rows])  # Also covers light behind tau = 20.
            assert abs(result["intensity"][band] - known) <= BOUND * scale + inherited, (name, result, known)
        if tau := options.get("tau"):
            reached = np.interp(result["depth"], self.edges, self.optical_depths(absorptions[0])) / tau
            assert reached < 1 + BOUND, result
            assert reached > 1 - BOUND or np.isinf(result["depth"]), result
