"""Benchmark the default taste's accuracy and speed, and the pair samplers' efficiency."""

import functools
from pathlib import Path

import click
import numpy as np

from beautydesk.faces.align import unpack_crop
from beautydesk.features import lab, views
from beautydesk.sorting import pair_scores
from beautydesk.taste import personal
from beautydesk.taste.metrics import compute_accuracy, count_pairs
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.validation import cross_validate, get_repeat_count
from beautydesk.util.arrays import Array
from benchmarks.common import (
    TRAINING_SIZE,
    RatedDataset,
    Rater,
    data_argument,
    format_percent,
    load_mebeauty,
    measure_cpu_seconds,
    print_peak_memory,
    print_result,
    simulate_active_learning,
)

ANSWER_ERROR_RATE, MAX_PAIRS = 0.15, 40_000


def benchmark_learning(dataset: RatedDataset, shuffles: int) -> None:
    method, trials = personal.create_method(dataset.embeddings), list(dataset.iter_trials(shuffles))
    for count in (0, 20, 40, TRAINING_SIZE):
        accuracies = [trial.measure_accuracy(method, slice(count)) for trial in trials]
        print_result(f"Accuracy at {count} faces in random order", format_percent(accuracies))
    per_rater = 100 * np.reshape(accuracies, (shuffles, -1)).mean(0)
    print_result("  each rater at 160", " ".join(f"{value:.0f}" for value in np.sort(per_rater)))

    print_result(
        "With the app choosing 20",
        format_percent(
            t.measure_accuracy(method, simulate_active_learning(dataset, t, 20)) for t in trials
        ),
    )
    reversed_trials = (Rater(trial.rows, 11 - trial.ratings) for trial in trials)
    print_result(
        "Reversed ratings, at 40",
        format_percent(t.measure_accuracy(method, slice(40)) for t in reversed_trials),
    )
    held_out = cross_validate(method, Preferences.from_ratings(dataset.mean_ratings)).predicted
    print_result(
        "Pearson on the mean ratings, 5-fold",
        f"{np.corrcoef(held_out, dataset.mean_ratings)[0, 1]:.4f}",
    )


def benchmark_personalisation(dataset: RatedDataset, shuffles: int) -> None:
    """Compare each rater's model with the others', and its accuracy across skin lightness."""
    method, all_rows = personal.create_method(dataset.embeddings), np.arange(len(dataset.faces))
    crops = dataset.workspace.get_crops([face.key for face in dataset.faces])
    cheeks = [
        views.crop_close_up(unpack_crop(crops[face.key]))[66:84, 36:92] for face in dataset.faces
    ]
    lightness = np.array([np.median(lab.to_lab(skin)[..., 0]) for skin in cheeks])
    edges = (0, 45, 60, 75, 101)
    group = np.digitize(lightness, edges) - 1
    gaps, correct, compared = [], np.zeros(4), np.zeros(4)
    trials, size = list(dataset.iter_trials(shuffles)), len(dataset.raters)
    for trial_group in (trials[start : start + size] for start in range(0, len(trials), size)):
        taste_scores = [
            method(
                t.rows[:TRAINING_SIZE],
                Preferences.from_ratings(t.ratings[:TRAINING_SIZE]),
                all_rows,
            )
            for t in trial_group
        ]
        for rater_index, trial in enumerate(trial_group):
            test = trial.rows[TRAINING_SIZE:]
            truth = Preferences.from_ratings(trial.ratings[TRAINING_SIZE:])
            accuracies = [compute_accuracy(truth, scores[test]) for scores in taste_scores]
            gaps.append(accuracies[rater_index] - np.mean(np.delete(accuracies, rater_index)))
            counts = count_pairs(truth, taste_scores[rater_index][test])
            correct += np.bincount(group[test], counts.correct, 4) / truth.ordered_pair_count
            compared += np.bincount(group[test], counts.total, 4) / truth.ordered_pair_count
    print_result(
        "Own model minus other raters' models, at 160", f"{100 * np.mean(gaps):.1f} points"
    )
    starter = personal.load_starter().compute_scores(dataset.embeddings)
    for i, value in enumerate(correct / compared):
        in_group = group == i
        print_result(
            f"  pairs with skin L* {edges[i]} to {edges[i + 1] - 1} ({in_group.sum()} faces)",
            f"{100 * value:.1f}%; mean starter score {starter[in_group].mean():.2f},"
            f" mean rating {dataset.mean_ratings[in_group].mean():.2f}",
        )


def count_pairs_needed(truth: Array, seed: int, embeddings: Array | None = None) -> int:
    """Return the number of pairs until the scores correlate with `truth` at r = 0.9.

    Uses Quick mode's sampler if `embeddings` is given, otherwise the paper's.
    """
    rng, size = np.random.default_rng(seed), len(truth)
    is_compared = np.eye(size, dtype=bool)
    counts, prior, scores = np.zeros((3, size))
    winners, losers = np.zeros((2, MAX_PAIRS), int)

    def get_candidates(face: int) -> Array:
        return ~is_compared[face]

    for pair_count in range(MAX_PAIRS):
        if embeddings is not None and pair_count % 200 == 0:
            answered = np.column_stack([winners[:pair_count], losers[:pair_count]])
            preferences = Preferences(5.5 + scores, np.zeros(size), np.zeros(size), answered)
            taste = personal.fit_taste(embeddings, preferences)
            prior = pair_scores.compute_prior(taste.compute_raw_scores(embeddings))
        if pair_count % 50 == 0:
            scores = pair_scores.fit_pair_scores(winners[:pair_count], losers[:pair_count], prior)
            if scores.any() and np.corrcoef(scores, truth)[0, 1] >= 0.9:
                return pair_count
        if embeddings is None:
            pair = pair_scores.sample_paper_pair(scores, counts, get_candidates, rng)
        else:
            pair = pair_scores.select_informative_pair(scores, counts, get_candidates)
        assert pair is not None
        better, worse = pair if truth[pair[0]] > truth[pair[1]] else pair[::-1]
        if rng.random() < ANSWER_ERROR_RATE:
            better, worse = worse, better
        winners[pair_count], losers[pair_count] = better, worse
        is_compared[better, worse] = is_compared[worse, better] = True
        counts[[better, worse]] += 1
    return MAX_PAIRS


def benchmark_samplers(dataset: RatedDataset) -> None:
    trials_by_name = {
        "2,056 simulated items, the paper's sampler": lambda seed: count_pairs_needed(
            np.random.default_rng(seed).normal(size=2056), seed
        ),
        "Real faces, the paper's sampler": lambda seed: count_pairs_needed(
            dataset.mean_ratings, seed
        ),
        "Real faces, using the model": lambda seed: count_pairs_needed(
            dataset.mean_ratings, seed, dataset.embeddings
        ),
    }
    for name, run_trial in trials_by_name.items():
        print_result(
            f"Pairs to r = 0.9. {name}", ", ".join(f"{run_trial(seed):,}" for seed in range(3))
        )


def benchmark_speed(dataset: RatedDataset) -> None:
    for size in (20, 200, 2000, 20_000):
        rows = np.arange(size) % len(dataset.mean_ratings)
        embeddings = dataset.embeddings[rows]
        preferences = Preferences.from_ratings(dataset.mean_ratings[rows])
        method, repeats = personal.create_method(embeddings), get_repeat_count(size)
        tasks = (
            functools.partial(personal.fit_taste, embeddings, preferences),
            functools.partial(cross_validate, method, preferences, repeats),
        )
        print_result(
            f"CPU time for {size:,} faces: training; cross-validation",
            "; ".join(f"{measure_cpu_seconds(task):.2f} s" for task in tasks),
        )
    print_peak_memory()


@click.command()
@data_argument
@click.option("--shuffles", default=20, show_default=True)
@click.option("--pairs/--no-pairs", default=True, help="Run the slow trial of the samplers.")
def main(data: Path, shuffles: int, pairs: bool) -> None:
    dataset = load_mebeauty(data)
    benchmark_learning(dataset, shuffles)
    benchmark_personalisation(dataset, shuffles)
    benchmark_speed(dataset)
    if pairs:
        benchmark_samplers(dataset)


if __name__ == "__main__":
    main()
