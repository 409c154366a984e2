"""How well `subsim axis` agrees with published scores, such as those of Waller and Anderson.

    python benchmarks/axes.py HOME --seeds SEEDS.csv --scores SCORES.csv

SEEDS has the columns axis, low and high. SCORES has subreddit, and a column for each axis.
"""

import argparse
import warnings

import pandas as pd

import subsim

FEWEST_COMMENTS = 100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home")
    parser.add_argument("--seeds", required=True)
    parser.add_argument("--scores", required=True)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    release = subsim.open_release(arguments.home)
    large = [n for n, facts in release.included.items() if facts["n_comments"] >= FEWEST_COMMENTS]
    published = pd.read_csv(arguments.scores, index_col="subreddit", keep_default_na=False)
    published = published[published.index.isin(large)]
    for name, seeds in pd.read_csv(arguments.seeds).groupby("axis"):
        found = release.axis(zip(seeds.low, seeds.high, strict=True))
        agreement = found.set_index("subreddit").score.corr(published[name], "spearman")
        about = found.attrs
        print(
            f"{name:<10} Spearman {agreement:5.2f} over {len(published)} subreddits, by "
            f"{about['measure']} from {len(about['seeds'])} seeds; stable: {about['is_stable']}"
        )
