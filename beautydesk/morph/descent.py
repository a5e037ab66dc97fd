"""Semantic gradient descent (Gray et al. 2010, section 4.2, equations 5 and 6)."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from beautydesk.faces.align import CROP_SIZE
from beautydesk.morph import fields as edit_fields
from beautydesk.morph.fields import DETAIL, SHIFT, TONE, MorphMode
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.morph.spaces import Space
from beautydesk.util.arrays import Array, Pixels

ScoreGradient = Callable[[Tensor], Tensor]
"""Maps crops (batch x 3 x 224 x 224, from 0 to 1) to the gradients of their scores."""

_VIEW_JITTER = (0.04, 0.04, 0.06)


class Step(NamedTuple):
    """The result of one descent step in one direction."""

    amount: float
    parameters: Array
    edit: Edit
    gradient: Array
    """The score's gradient with respect to the fields, at the start of the step."""


class DifferentiableRenderer:
    """The formula of `fields` in torch, for autograd. `render.Canvas` is the fast version."""

    def __init__(self, crop: Pixels, mode: MorphMode) -> None:
        self._crop = torch.tensor(crop, dtype=torch.float32)
        self._tone_gain = torch.tensor(edit_fields.compute_tone_gain(crop, mode))
        self._texture = torch.tensor(edit_fields.extract_texture(crop, zoom=1))
        self._colour_basis = torch.tensor(edit_fields.COLOUR_BASES[mode])

    def render_fields(self, fields: Tensor) -> Tensor:
        """Return the crop edited by each of the batch `fields`, as batch x 3 x 224 x 224."""
        detail = (fields[..., DETAIL] * self._texture).sum(-1, keepdim=True)
        change = fields[..., TONE] @ self._colour_basis + detail
        toned = self._crop + self._tone_gain * change
        grid = _build_sampling_grid(torch.eye(2, 3)) + fields[..., SHIFT] * 2 / CROP_SIZE
        return _sample_images(toned.permute(0, 3, 1, 2) / 255, grid)

    def compute_gradient(self, fields: Array, score_gradient: ScoreGradient, seed: int) -> Array:
        """Return the score's gradient with respect to `fields`, under a view jittered by `seed`."""
        leaf = torch.tensor(fields, requires_grad=True)
        # A slightly different view at each step averages out model-specific artefacts.
        jitter = np.random.default_rng(seed).uniform(-1, 1, (2, 3)) * _VIEW_JITTER
        view = torch.tensor(np.eye(2, 3) + jitter, dtype=torch.float32)
        view[0] *= (-1) ** seed
        images = _sample_images(
            self.render_fields(leaf), _build_sampling_grid(view).expand(len(fields), -1, -1, -1)
        )
        # Passing the gradient as `grad_outputs` would import SymPy, which takes half a second.
        linearised_score = (images * score_gradient(images.detach())).sum()
        return torch.autograd.grad(linearised_score, leaf)[0].numpy()


def run_descent(
    renderer: DifferentiableRenderer,
    space: Space,
    score_gradient: ScoreGradient,
    initial_gradient: Array,
    signs: Sequence[int],
) -> Iterator[list[Step]]:
    """Yield one `Step` per direction at a time. In `signs`, +1 beautifies, -1 beastifies.

    `initial_gradient` is that of the unedited face, from which both directions start.

    Equation 5's desired score is the end of the scale, so its first term keeps its sign along the
    path. Steps are normalised, so the path's length does not depend on the gradient's magnitude.
    """
    parameters: dict[int, Array] = {}
    velocities: dict[int, Array] = {}
    edits: dict[int, Edit] = {}
    gradients = initial_gradient[None]
    for step_index in range(max(space.step_counts[sign] for sign in signs)):
        active_signs = [sign for sign in signs if step_index < space.step_counts[sign]]
        if step_index and not space.reuses_gradient:
            fields = np.stack([edits[sign].fields for sign in active_signs])
            gradients = renderer.compute_gradient(fields, score_gradient, seed=step_index)
        steps = []
        for sign, gradient in zip(active_signs, itertools.cycle(gradients)):
            amount = sign * (step_index + 1) / space.step_counts[sign]
            decayed_velocity = space.momentum * velocities.get(sign, 0)
            velocities[sign] = decayed_velocity + sign * space.project_gradient(gradient)
            parameters[sign] = space.compute_step(parameters.get(sign, 0), velocities[sign], amount)
            edits[sign] = space.build_edit(parameters[sign], MorphSettings(amount))
            steps.append(Step(amount, parameters[sign], edits[sign], gradient))
        yield steps


def _build_sampling_grid(transform: Tensor) -> Tensor:
    return functional.affine_grid(
        transform[None], [1, 3, CROP_SIZE, CROP_SIZE], align_corners=False
    )


def _sample_images(images: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(images, grid, "bicubic", "border", align_corners=False)
