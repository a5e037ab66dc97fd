"""The 2013 paper's figures 6 and 7 and the 2010 paper's table 1, on MEBeauty."""

import functools
from pathlib import Path

import click
import numpy as np

from beautydesk.actions import evaluate, insights
from beautydesk.actions.train import build_method
from beautydesk.analysis.extraction import (
    create_entry_factory,
    create_paper_extractor,
    load_features,
)
from beautydesk.taste import paper_2010, personal
from beautydesk.taste.paper_2013 import TABLE_1, FeatureCombinations
from beautydesk.taste.preferences import Preferences
from beautydesk.util.parallel import map_parallel
from benchmarks.common import (
    TRAINING_SIZE,
    RatedDataset,
    Rater,
    create_rated_profile,
    data_argument,
    load_mebeauty,
    measure_seconds,
    print_peak_memory,
    print_result,
)


def benchmark_speed(dataset: RatedDataset) -> None:
    snapshot = create_rated_profile(
        dataset, "papers", dataset.faces[:200], dataset.mean_ratings[:200]
    )
    crops = dataset.workspace.get_crops(snapshot.decisions.binned_keys)

    def extract_all_features() -> None:
        extractors = [
            create_entry_factory(dataset.workspace, create_paper_extractor(name))
            for name in evaluate.FEATURES
        ]
        map_parallel(
            lambda face: [extract(crops[face.key], face) for extract in extractors], snapshot.faces
        )

    print_result(
        "Extracting every feature of 200 faces", f"{measure_seconds(extract_all_features):.1f} s"
    )
    evaluate.build_combinations(dataset.workspace, snapshot, evaluate.FEATURES)
    elapsed = measure_seconds(lambda: list(insights.run_lesion_test(dataset.workspace, snapshot)))
    print_result("The lesion test on them", f"{elapsed:.1f} s")
    print_peak_memory()


def benchmark_lesions(dataset: RatedDataset) -> None:
    features = {
        name: load_features(dataset.workspace, dataset.faces, create_paper_extractor(name))
        for name in evaluate.FEATURES
    }
    names, results = {**TABLE_1, "-": "default"}, []
    for index, trial in enumerate(dataset.iter_trials(2)):
        combinations = FeatureCombinations(
            {name: rows[trial.rows] for name, rows in features.items()}
        )
        methods = [combinations.create_method(name.split("+")) for name in TABLE_1.values()]
        methods.append(personal.create_method(dataset.embeddings[trial.rows]))
        rating_lists = trial.ratings, np.random.default_rng(index).permutation(trial.ratings)
        raters = [Rater(np.arange(len(trial.rows)), ratings) for ratings in rating_lists]
        results.append(
            [
                [r.measure_accuracy(method, slice(TRAINING_SIZE)) for r in raters]
                for method in methods
            ]
        )
    per_rater = 100 * np.reshape(results, (2, len(dataset.raters), len(names), 2)).mean(0)
    print_result("Accuracy at 160 faces, mean and SD over raters", "real lists; random lists")
    means, deviations = per_rater.mean(0), per_rater.std(0)
    for (letter, name), mean, deviation in zip(names.items(), means, deviations, strict=True):
        print_result(
            f"  ({letter}) {name}",
            "; ".join(f"{m:.1f} ± {s:.1f}" for m, s in zip(mean, deviation, strict=True)),
        )


def benchmark_networks(dataset: RatedDataset) -> None:
    snapshot = create_rated_profile(dataset, "papers", dataset.faces, dataset.mean_ratings)
    ratings = np.array([snapshot.decisions.placements[face.key].rating for face in snapshot.faces])
    train, test = np.array_split(np.random.default_rng(0).permutation(len(ratings)), 2)
    preferences = Preferences.from_ratings(ratings[train])
    image_sets = [
        evaluate.load_regressor_images(dataset.workspace, snapshot, aligned)
        for aligned in (False, True)
    ]
    print_result("Pearson, half the faces for training", "unaligned; aligned")
    for name in evaluate.REGRESSORS:
        scores = [
            evaluate.build_regressor(name, images)(train, preferences, test)
            for images in image_sets
        ]
        print_result(
            f"  {name}", "; ".join(f"{np.corrcoef(s, ratings[test])[0, 1]:.3f}" for s in scores)
        )
    default = build_method(dataset.workspace, snapshot)(train, preferences, test)
    print_result("  default", f"{np.corrcoef(default, ratings[test])[0, 1]:.3f}")
    for name in paper_2010.NETWORKS:
        elapsed = measure_seconds(
            functools.partial(paper_2010.train_network, name, image_sets[1][:500], ratings[:500])
        )
        print_result(f"Training {name} on 500 faces", f"{elapsed:.0f} s")


@click.command()
@data_argument
def main(data: Path) -> None:
    dataset = load_mebeauty(data)
    for part in (benchmark_speed, benchmark_lesions, benchmark_networks):
        part(dataset)


if __name__ == "__main__":
    main()
