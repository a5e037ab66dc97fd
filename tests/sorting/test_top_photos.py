import numpy as np

from beautydesk.sorting.top_photos import ScorePosterior, get_comparison_budget


def test_15_comparisons_find_most_of_top_3_of_30():
    rng, prior_hits, posterior_hits = np.random.default_rng(0), [], []
    for _ in range(20):
        embeddings, moments = rng.standard_normal((30, 6)), rng.normal(0, 0.6, 30)
        true_scores = moments + embeddings @ rng.normal(0, 0.25, 6)
        wins = []
        while len(wins) < get_comparison_budget(30) and (
            pair := ScorePosterior(moments, embeddings, wins).select_next_pair(
                set(map(frozenset, wins))
            )
        ):
            wins.append(tuple(sorted(pair, key=lambda photo: -true_scores[photo])))
        assert len(set(map(frozenset, wins))) == len(wins) <= 15
        true_top = set(np.argsort(-true_scores)[:3])
        prior_hits.append(len(true_top.intersection(np.argsort(-moments)[:3])))
        posterior_hits.append(
            len(true_top.intersection(ScorePosterior(moments, embeddings, wins).get_top_indices()))
        )
    assert np.mean(posterior_hits) > max(2.3, np.mean(prior_hits) + 0.6)
