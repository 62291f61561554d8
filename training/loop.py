"""The steps of a run, phase by phase."""

import logging
import time
from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader

from ..runtime.pipeline import usable_cores
from ..runtime.progress import Progress
from .batches import Batch, Batches
from .checkpoint import Checkpoint
from .evaluation import Evaluation
from .processes import Place
from .self_labels import self_labelled
from .state import TrainingState
from .torch_backend import TorchBackend

log = logging.getLogger(__name__)

_MAX_LOADERS = 12
_MOST_UNSAVED_S = 60


def stretches(state: TrainingState, batches: Batches, place: Place, progress: Progress) -> Iterator[None]:
    """Train to the recipe's end, pausing wherever a checkpoint is due."""
    recipe, losses, since_s = state.recipe, [], time.monotonic()
    for batch in _remaining(state, batches, place):
        terms = state.learn(batch)
        losses.append(torch.stack(list(terms.values())))
        is_overdue = time.monotonic() - since_s >= _MOST_UNSAVED_S
        if is_overdue or state.step % recipe.checkpoint_every_steps == 0 or state.step == recipe.steps:
            yield
            means = zip(terms, torch.stack(losses).mean(0).tolist(), strict=True)
            speed = len(losses) * recipe.batch_size * place.count / (time.monotonic() - since_s)
            if place.rank == 0:
                named = ", ".join(f"{name} {mean:.3f}" for name, mean in means if mean)
                log.info("Step %d: %s; %.0f images/s.", state.step, named, speed)
            losses, since_s = [], time.monotonic()
        progress(state.step, recipe.steps)


def _remaining(state: TrainingState, batches: Batches, place: Place) -> Iterator[Batch]:
    # On a CPU the cores are better spent on the network than on loader processes.
    loaders = usable_cores() // torch.cuda.device_count() - 1 if place.device.type == "cuda" else 0
    recipe, end = state.recipe, 0
    for phase in recipe.phase:
        start, end = end, end + phase.steps
        if state.step >= end:
            continue
        if state.step == start:
            state.teacher.load_state_dict(state.average.state_dict())
        labelled = None
        if phase.self_label and batches.unboxed:
            teacher = TorchBackend(Checkpoint(state.teacher, recipe.network, recipe.model_info({})))
            labelled = self_labelled(batches.unboxed, Evaluation.of(batches.unboxed, teacher).candidates)
        batches.use_self_labels(labelled or None)
        steps = range(state.step, end)
        yield from DataLoader(batches, None, sampler=steps, num_workers=max(0, min(loaders, _MAX_LOADERS)))
