"""Do subreddits that talk alike also share their people? From a release to a figure.

    python examples/text_and_authors.py subsim-home/published figure.png

Needs matplotlib, and dumps that name their authors.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import subsim

if len(sys.argv) != 3:
    sys.exit(__doc__)
release = subsim.open_release(sys.argv[1])
names = release.table("subreddits", included=True).nlargest(300, "n_comments")["subreddit"]

each_pair_once = np.triu_indices(len(names), 1)
by_terms = release.matrix("term", names, names).to_numpy()[each_pair_once]
by_authors = release.matrix("author", names, names).to_numpy()[each_pair_once]
if not by_authors.any():
    sys.exit("No two of these subreddits share an author, so there is nothing to plot.")
correlation = np.corrcoef(by_terms, by_authors)[0, 1]

figure = Figure(figsize=(6.5, 5), layout="constrained")
axes = figure.subplots()
cells = axes.hexbin(by_terms, by_authors, gridsize=45, bins="log", mincnt=1)
figure.colorbar(cells, label="Pairs of subreddits")
axes.set(xlabel="Similarity of terms", ylabel="Similarity of authors")
axes.set_title(f"The {len(names)} largest subreddits: r = {correlation:.2f}")
figure.supxlabel(f"subsim release {release.id}", fontsize="small", color="gray")
figure.savefig(sys.argv[2], dpi=150)
print(f"{len(by_terms):,} pairs, r = {correlation:.2f}. Wrote {sys.argv[2]}.")
